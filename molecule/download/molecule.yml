---
# Weights from Hugging Face, ModelScope, git and the controller: the real clients, against a hub on the lab host.
ansible:
  playbooks:
    prepare: prepare.yml
scenario:
  test_sequence: [create, prepare, converge, idempotence, verify, destroy]
