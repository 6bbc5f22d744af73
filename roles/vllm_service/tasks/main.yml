---
- name: Look at the other nodes, if this host is one of a cluster
  ansible.builtin.import_tasks: nodes.yml

- name: Look at the host and plan
  npuops.ascend._plan:
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  register: __vllm_planned

- name: Validate the driver and the host
  ansible.builtin.import_role:
    name: npuops.ascend.npu_driver
    tasks_from: require

- name: Switch the service
  ansible.builtin.import_tasks: apply.yml
