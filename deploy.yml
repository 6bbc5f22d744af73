---
- name: Deploy vLLM
  ansible.builtin.import_playbook: playbooks/deploy.yml
