---
- name: Apply | Switch the nodes of a cluster together
  ansible.builtin.include_tasks: cluster.yml
  when: __vllm_planned.plan.clustered

- name: Apply | Switch to the planned release, prove it, or roll back
  npuops.ascend._apply:
    plan: "{{ __vllm_planned.plan }}"
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  when: __vllm_planned.plan.changes and not (__vllm_planned.plan.clustered and __vllm_inspected.due)
