---
# A working container from the shell playbook, and a service inside it.
ansible:
  playbooks:
    prepare: ../../playbooks/shell.yml
scenario:
  test_sequence: [create, prepare, converge, idempotence, verify, destroy]
