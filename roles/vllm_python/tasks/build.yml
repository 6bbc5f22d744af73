---
- name: Build | Install or build the engine
  npuops.ascend._build:
    builds: "{{ __vllm_planned.plan.builds }}"
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"

- name: Build | Plan again, now that the engine can be read
  ansible.builtin.import_role:
    name: npuops.ascend.npu_driver
    tasks_from: replan
