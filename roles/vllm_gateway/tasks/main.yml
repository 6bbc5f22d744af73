---
- name: Check the settings and the replicas, and look for nginx
  npuops.ascend._gateway:
    only_check: true
    follows: "{{ __vllm_follows | default(omit) }}"
  become: true
  register: __vllm_gateway

- name: Install nginx
  ansible.builtin.include_role:
    name: npuops.ascend._common
    tasks_from: nginx
  when: __vllm_gateway.needs_nginx

- name: Configure the gateway, and ask each model through it
  npuops.ascend._gateway:
    follows: "{{ __vllm_follows | default(omit) }}"
  become: true
