---
- name: Look at the host and plan
  npuops.ascend._plan:
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  register: __vllm_planned

- name: Validate the driver and the host
  ansible.builtin.import_role:
    name: npuops.ascend.npu_driver
    tasks_from: require

- name: Get the image
  ansible.builtin.include_role:
    name: npuops.ascend.vllm_container
    tasks_from: pull
  when: __vllm_planned.plan.pulls | length > 0

- name: Get the weights
  ansible.builtin.include_role:
    name: npuops.ascend.model_weights
    tasks_from: fetch
  when: __vllm_planned.plan.fetches | length > 0

- name: Switch the service
  ansible.builtin.import_role:
    name: npuops.ascend.vllm_service
    tasks_from: apply

- name: Verify the service
  ansible.builtin.import_role:
    name: npuops.ascend.vllm_verify
    tasks_from: planned
