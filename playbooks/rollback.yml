---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Go back to the previous release
  hosts: "{{ vllm_target | default('vllm') }}"
  gather_facts: false
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  tasks:
    - name: Go back to the previous release, and prove it
      npuops.ascend._control:
        operation: rollback

    - name: Ask the model
      npuops.ascend._verify:
        as_deployed: true
      when: not ansible_check_mode
