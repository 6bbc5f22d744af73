---
- name: Run the services
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  vars:
    __vllm_scope: services
  block:
    - name: Read the host, find the free cards and plan, when this role works alone
      ansible.builtin.include_role:
        name: npuops.ascend._common
        tasks_from: read_and_plan
      when: __vllm_alone | default(true)

    - name: Prepare the gateway for new ports, names or keys
      ansible.builtin.include_role:
        name: npuops.ascend._common
        tasks_from: prepare_gateway
      when: __vllm_planned.prepares_gateway

    - name: Take the steps of a split
      ansible.builtin.include_tasks: split.yml
      when: __vllm_planned.is_split

    - name: Switch the nodes of a cluster together
      ansible.builtin.include_tasks: cluster.yml
      when: __vllm_planned.clustered

    - name: Install the unit, switch to the planned release and prove it, or roll back
      npuops.ascend._apply:
        plan: "{{ __vllm_planned.plan }}"
      when:
        - __vllm_planned.changes
        - not (__vllm_planned.clustered and __vllm_inspected.needs_change)
        - not (__vllm_planned.joint is not none and __vllm_inspected.takes_part)
