---
- name: Destroy the simulated hosts
  ansible.builtin.import_playbook: npuops.ascend.molecule_destroy
