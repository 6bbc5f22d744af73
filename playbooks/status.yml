---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Show cards and services
  hosts: "{{ vllm_target | default('vllm') }}"
  gather_facts: false
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  tasks:
    # A host that fails is still in the report, and fails in the last task.
    - name: Look at the hosts
      ignore_errors: true # noqa: ignore-errors
      ignore_unreachable: true
      block:
        - name: Find the node's place, in a cluster or a split
          npuops.ascend._status:
            step: node
          register: __vllm_host

        - name: Ask the services, and compare them with the inventory
          npuops.ascend._status:
            step: look
          register: __vllm_status

        - name: Ask each gateway through its own port
          npuops.ascend._gateway:
            status_of: "{{ item }}"
          loop: "{{ groups.vllm_gateway | default([]) }}"
          delegate_to: "{{ item }}"
          when: item in query('ansible.builtin.inventory_hostnames', ansible_limit | default('all'))
          become: true
          register: __vllm_gateway_health
          run_once: true # noqa: run-once[task] (a gateway serves all hosts)

    - name: Print the table, and write status.json
      npuops.ascend._status:
        step: report
      run_once: true # noqa: run-once[task] (one table for all hosts)

    - name: Fail as vllm_fail_on asks
      npuops.ascend._status:
        step: judge
