---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Make the services and cards visible to Prometheus
  hosts: "{{ vllm_target | default('vllm:vllm_gateway' if groups.vllm_gateway | default([]) else 'vllm') }}"
  gather_facts: false
  roles:
    - npuops.ascend.vllm_monitoring
