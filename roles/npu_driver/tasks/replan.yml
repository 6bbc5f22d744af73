---
- name: Replan | Look at the host and plan again
  npuops.ascend._plan:
    scope: "{{ __vllm_scope | default('services') }}"
    again: true
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  register: __vllm_planned

- name: Replan | Validate the host against the new plan
  ansible.builtin.import_tasks: require.yml
