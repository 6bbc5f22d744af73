---
- name: Destroy
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the scenario's lab hosts
      ansible.builtin.command:
        argv:
          - "{{ ansible_playbook_python }}"
          - -m
          - tests.lab
          - destroy
          - "{{ lookup('ansible.builtin.env', 'MOLECULE_SCENARIO_NAME') }}"
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
