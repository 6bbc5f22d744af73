---
- name: Planned | Ask the model
  npuops.ascend._verify:
    plan: "{{ __vllm_planned.plan }}"
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  register: __vllm_verified

- name: Planned | Leave the result for later tasks
  ansible.builtin.import_tasks: result.yml
