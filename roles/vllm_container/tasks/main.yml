---
- name: Look at the host and plan the containers
  npuops.ascend._plan:
    scope: containers
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  register: __vllm_planned

- name: Validate the driver and the host
  ansible.builtin.import_role:
    name: npuops.ascend.npu_driver
    tasks_from: require

- name: Get the image
  ansible.builtin.include_tasks: pull.yml
  vars:
    __vllm_scope: containers
  when: __vllm_planned.plan.pulls | length > 0

- name: Leave the containers' descriptions for later tasks
  ansible.builtin.set_fact:
    vllm_containers: "{{ __vllm_planned.plan.services }}"
