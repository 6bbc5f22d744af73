---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Show cards and services
  hosts: "{{ vllm_target | default('vllm') }}"
  gather_facts: false
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  tasks:
    - name: Look at each host
      npuops.ascend._status:
      register: __vllm_status

    - name: Print the table
      npuops.ascend._status:
        show: true
      run_once: true # noqa: run-once[task] (one table for all hosts)
