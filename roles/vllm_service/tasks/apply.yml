---
- name: Apply | Switch to the planned release, prove it, or roll back
  npuops.ascend._apply:
    plan: "{{ __vllm_planned.plan }}"
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  when: __vllm_planned.plan.changes
