---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Make a working container
  hosts: "{{ vllm_target | default('vllm') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Plan it, and get its image
      ansible.builtin.import_role:
        name: npuops.ascend.vllm
        tasks_from: prepare
      vars:
        __vllm_scope: shell

    - name: Create, start, stop or remove it
      npuops.ascend._shell:
        order: "{{ __vllm_planned.plan.order }}"
