---
# For molecule's destroy step: remove the hosts that molecule_create booted for this run. See docs/ci.md.
- name: Destroy the simulated hosts
  hosts: localhost
  gather_facts: false
  become: false
  tasks:
    - name: Remove the hosts
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab.molecule_steps, destroy]
        chdir: "{{ playbook_dir }}/.."
      changed_when: true
