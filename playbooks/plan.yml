---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Plan, and change nothing
  hosts: "{{ vllm_target | default('vllm') }}"
  gather_facts: false
  tasks:
    - name: Look at the other nodes, if this host is one of a cluster
      ansible.builtin.import_role:
        name: npuops.ascend.vllm_service
        tasks_from: nodes

    - name: Look at the host and show the plan
      npuops.ascend._plan:
        only_show: true
