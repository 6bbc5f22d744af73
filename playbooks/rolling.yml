---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Update the replicas a batch at a time, and stop at the first failure
  hosts: "{{ vllm_target | default('vllm') }}"
  gather_facts: false
  serial: "{{ vllm_rolling_batch | default(1) }}"
  max_fail_percentage: 0
  roles:
    - npuops.ascend.vllm
