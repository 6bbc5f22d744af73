---
- name: Look for the model
  npuops.ascend._plan:
    scope: weights
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  register: __vllm_planned

- name: Validate the host
  ansible.builtin.import_role:
    name: npuops.ascend.npu_driver
    tasks_from: require

- name: Get the image, which has the hubs' clients
  ansible.builtin.include_role:
    name: npuops.ascend.vllm_container
    tasks_from: pull
  vars:
    __vllm_scope: weights
  when: __vllm_planned.plan.pulls | length > 0

- name: Get the weights
  ansible.builtin.include_tasks: fetch.yml
  vars:
    __vllm_scope: weights
  when: __vllm_planned.plan.fetches | length > 0

- name: Leave each service's model folder for later tasks
  ansible.builtin.set_fact:
    vllm_weights: "{{ __vllm_planned.plan.services | items2dict(key_name='name', value_name='model') }}"
