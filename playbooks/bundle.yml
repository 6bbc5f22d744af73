---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Gather what the hosts need, without contacting them
  hosts: "{{ vllm_target | default('vllm') }}"
  gather_facts: false
  tasks:
    - name: Add each host's engine and weights to the bundle
      npuops.ascend._bundle:
      throttle: 1
