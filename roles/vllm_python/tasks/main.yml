---
- name: Plan the environments, and make those that are missing
  ansible.builtin.import_role:
    name: npuops.ascend.vllm
    tasks_from: prepare
  vars:
    __vllm_scope: environments

- name: Leave each service's environment for later tasks
  ansible.builtin.set_fact:
    vllm_environments: "{{ __vllm_planned.plan.services | items2dict(key_name='name', value_name='python_env') }}"
