---
- name: Prepare | Look at the other nodes, if this host is one of a cluster
  ansible.builtin.import_role:
    name: npuops.ascend.vllm_service
    tasks_from: nodes

- name: Prepare | Look at the host and plan
  npuops.ascend._plan:
    scope: "{{ __vllm_scope | default('services') }}"
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  register: __vllm_planned

- name: Prepare | Validate the driver and the host
  ansible.builtin.import_role:
    name: npuops.ascend.npu_driver
    tasks_from: require

- name: Prepare | Get what the host lacks
  ansible.builtin.include_tasks: gather.yml
  when: __vllm_planned.plan.lacks_something
