---
- name: Create
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Boot the scenario's lab hosts
      ansible.builtin.command:
        argv:
          - "{{ ansible_playbook_python }}"
          - -m
          - tests.lab
          - create
          - "{{ lookup('ansible.builtin.env', 'MOLECULE_SCENARIO_NAME') }}"
          - "{{ dict(groups.vllm | zip(groups.vllm | map('extract', hostvars, 'lab'))) | to_json }}"
          - "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/inventory/lab.json"
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
