---
- name: Plan, and get the engine and the weights
  ansible.builtin.import_tasks: prepare.yml

- name: Switch the service
  ansible.builtin.import_role:
    name: npuops.ascend.vllm_service
    tasks_from: apply

- name: Verify the service
  ansible.builtin.import_role:
    name: npuops.ascend.vllm_verify
    tasks_from: planned
