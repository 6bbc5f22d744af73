---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Show the logs
  hosts: "{{ vllm_target | default('vllm') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Print each service's log
      npuops.ascend._logs:
