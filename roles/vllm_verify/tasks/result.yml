---
- name: Result | Set vllm_result
  ansible.builtin.set_fact:
    vllm_result: "{{ __vllm_verified.services }}"
