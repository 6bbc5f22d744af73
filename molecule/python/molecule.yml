---
# An existing Python environment, under systemd.
ansible:
  playbooks:
    prepare: ../shared/make_env.yml
scenario:
  test_sequence: [create, prepare, converge, idempotence, verify, destroy]
