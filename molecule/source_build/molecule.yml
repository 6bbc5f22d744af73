---
# vLLM and vllm-ascend from git into a conda environment, without root or systemd.
ansible:
  playbooks:
    prepare: prepare.yml
scenario:
  test_sequence: [create, prepare, converge, idempotence, verify, destroy]
