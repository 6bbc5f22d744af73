---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Remove the services
  hosts: "{{ vllm_target | default('vllm') }}"
  gather_facts: false
  vars:
    __vllm_gateways: >-
      {{ groups.vllm_gateway | default([]) | intersect(query('ansible.builtin.inventory_hostnames', ansible_limit | default('all'))) }}
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  tasks:
    - name: Remove each service, and wait for its cards
      npuops.ascend._control:
        operation: remove

- name: Update the gateway
  ansible.builtin.import_playbook: _update_gateway.yml
  vars:
    __vllm_follows: remove
