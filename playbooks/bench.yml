---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Measure the services
  hosts: "{{ vllm_target | default('vllm') }}"
  gather_facts: false
  become: "{{ vllm_supervisor | default('systemd', true) == 'systemd' }}"
  tasks:
    - name: Run vLLM's serving benchmark, and write the page
      npuops.ascend._bench:
