---
# Private. It follows a playbook that has changed services, and does nothing in an inventory without a gateway.
- name: Find the replicas
  hosts: "{{ vllm_target | default('vllm') if groups.vllm_gateway | default([]) else '!all' }}"
  gather_facts: false
  tags: [vllm_gateway]
  tasks:
    - name: List each host's services
      npuops.ascend._replicas:
      become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
      register: __vllm_replicas
      ignore_unreachable: true

- name: Bring the gateway up to date
  hosts: "{{ 'vllm_gateway' if groups.vllm_gateway | default([]) else '!all' }}"
  gather_facts: false
  tags: [vllm_gateway]
  roles:
    - npuops.ascend.vllm_gateway
