---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Show the logs
  hosts: "{{ vllm_target | default('vllm') }}"
  gather_facts: false
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  tasks:
    - name: Print each service's log
      npuops.ascend._logs:
