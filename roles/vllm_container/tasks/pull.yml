---
- name: Pull | Download the image
  npuops.ascend._pull:
    images: "{{ __vllm_planned.plan.pulls }}"
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"

- name: Pull | Plan again, now that the image can be read
  npuops.ascend._plan:
    scope: "{{ __vllm_scope | default('services') }}"
    again: true
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  register: __vllm_planned

- name: Pull | Validate the host against the new plan
  ansible.builtin.import_role:
    name: npuops.ascend.npu_driver
    tasks_from: require
