---
- name: Split | Install nginx, which stands in front of the router
  ansible.builtin.include_role:
    name: npuops.ascend._common
    tasks_from: nginx
  when: __vllm_planned.plan.needs_nginx

- name: Split | Change its hosts together
  ansible.builtin.include_role:
    name: npuops.ascend._common
    tasks_from: joint
  vars:
    __vllm_source: __vllm_planned
  when: __vllm_planned.joint is not none
