---
- name: Deploy the replicas
  ansible.builtin.import_playbook: ../../playbooks/deploy.yml

- name: Put the gateway in front of them
  ansible.builtin.import_playbook: ../../playbooks/gateway.yml
