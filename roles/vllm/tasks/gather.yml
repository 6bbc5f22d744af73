---
- name: Gather | Get the image
  ansible.builtin.include_role:
    name: npuops.ascend.vllm_container
    tasks_from: pull
  when: __vllm_planned.plan.pulls | length > 0

- name: Gather | Build the engine
  ansible.builtin.include_role:
    name: npuops.ascend.vllm_python
    tasks_from: build
  when: __vllm_planned.plan.builds | length > 0

- name: Gather | Get the weights
  ansible.builtin.include_role:
    name: npuops.ascend.model_weights
    tasks_from: fetch
  when: __vllm_planned.plan.fetches | length > 0
