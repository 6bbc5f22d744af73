---
- name: Pull | Download the image
  npuops.ascend._pull:
    images: "{{ __vllm_planned.plan.pulls }}"
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"

- name: Pull | Plan again, now that the image can be read
  ansible.builtin.import_role:
    name: npuops.ascend.npu_driver
    tasks_from: replan
