---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Show the history
  hosts: "{{ vllm_target | default('vllm') }}"
  gather_facts: false
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  tasks:
    - name: Print who has changed what, and when
      npuops.ascend._history:
