---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Deploy vLLM
  hosts: "{{ vllm_target | default('vllm') }}"
  gather_facts: false
  roles:
    - npuops.ascend.vllm
