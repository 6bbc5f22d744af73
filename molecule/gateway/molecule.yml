---
# nginx in front of two models, one of them with two replicas.
ansible:
  playbooks:
    prepare: prepare.yml
scenario:
  test_sequence: [create, prepare, converge, idempotence, verify, destroy]
