---
# A user without sudo: scripts, systemd --user, and real vLLM.
ansible:
  playbooks:
    prepare: ../shared/make_env.yml
scenario:
  test_sequence: [create, prepare, converge, idempotence, verify, destroy]
