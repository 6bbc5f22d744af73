---
- name: Look for the model, and get it with the engine's hub clients
  ansible.builtin.import_role:
    name: npuops.ascend.vllm
    tasks_from: prepare
  vars:
    __vllm_scope: weights

- name: Leave each service's model folder for later tasks
  ansible.builtin.set_fact:
    vllm_weights: "{{ __vllm_planned.plan.services | items2dict(key_name='name', value_name='model') }}"
