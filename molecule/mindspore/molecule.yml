---
# vllm-mindspore: r0.3.0 built from its repository, and a current one from a private registry.
ansible:
  playbooks:
    prepare: prepare.yml
scenario:
  test_sequence: [create, prepare, converge, idempotence, verify, destroy]
