---
- name: Plan the containers, and pull or build their images
  ansible.builtin.import_role:
    name: npuops.ascend.vllm
    tasks_from: prepare
  vars:
    __vllm_scope: containers

- name: Leave the containers' descriptions for later tasks
  ansible.builtin.set_fact:
    vllm_containers: "{{ dict(__vllm_planned.plan.services | map(attribute='name') | zip(__vllm_planned.plan.services)) }}"
