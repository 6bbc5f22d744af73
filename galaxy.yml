---
namespace: npuops
name: ascend
version: 0.2.0
readme: README.md
authors:
  - The npuops.ascend developers
description: Deploy vLLM on Huawei Ascend NPU hosts, and prove that the model answers.
license:
  - GPL-3.0-or-later
tags: [infrastructure, linux, ascend, npu, vllm, llm]
dependencies: {}
build_ignore:
  - "*.tar.gz"
  - ".*"
  - "*/__pycache__"
  - Makefile
  - ansible.cfg
  - collections
  - deploy.yml
  - hosts
  - molecule
  - playbooks/collections
  - pyproject.toml
  - reports
  - requirements-dev.*
  # The rest of tests/lab is what the playbooks molecule_create and molecule_destroy run.
  - tests/lab/__main__.py
  - tests/lab/bench*.py
  - tests/lab/judging.py
  - tests/lab/load.py
  - tests/lab/packaging.py
  - tests/lab/playbooks.py
  - tests/lab/probing.py
  - tests/lab/releases.py
  - tests/lab/requirements
  - tests/lab/scenarios.py
  - tests/lab/warm_ansible.py
  - tests/unit
  - tests/upstream
  - tools
