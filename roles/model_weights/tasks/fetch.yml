---
- name: Fetch | Download or copy the weights
  npuops.ascend._fetch:
    plan: "{{ __vllm_planned.plan }}"
    scope: "{{ __vllm_scope | default('services') }}"
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"

- name: Fetch | Plan again, now that the weights can be read
  ansible.builtin.import_role:
    name: npuops.ascend.npu_driver
    tasks_from: replan
