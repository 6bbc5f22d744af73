---
- name: Create the simulated hosts
  ansible.builtin.import_playbook: npuops.ascend.molecule_create
