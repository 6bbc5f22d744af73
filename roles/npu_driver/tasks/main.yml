---
- name: Look at the NPUs and the driver's files
  npuops.ascend._plan:
    scope: driver
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  register: __vllm_planned

- name: Validate the driver
  ansible.builtin.import_tasks: require.yml
