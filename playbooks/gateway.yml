---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __vllm_group: vllm_gateway

- name: Find the replicas
  hosts: "{{ vllm_target | default('vllm') }}"
  gather_facts: false
  tasks:
    - name: List each host's services
      npuops.ascend._replicas:
      become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
      register: __vllm_replicas
      ignore_unreachable: true

- name: Put a gateway in front of them
  hosts: vllm_gateway
  gather_facts: false
  roles:
    - npuops.ascend.vllm_gateway
