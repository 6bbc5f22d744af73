---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Plan, and change nothing
  hosts: "{{ vllm_target | default('vllm') }}"
  gather_facts: false
  tasks:
    - name: Look at the host and show the plan
      npuops.ascend._plan:
        only_show: true
