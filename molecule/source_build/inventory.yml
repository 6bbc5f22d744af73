---
vllm:
  hosts:
    atlas1:
      lab: {form: a2}
  vars:
    vllm_model: Qwen3-8B
    vllm_runtime: python
    vllm_supervisor: scripts
    vllm_home: ~/work
    vllm_install: source
    vllm_version: 0.19.1rc1
    vllm_git_sources:
      vllm: /home/ops/packages/git/vllm
      vllm-ascend: /home/ops/packages/git/vllm-ascend
    vllm_pip_indexes: file:///home/ops/packages/simple
    vllm_pip_packages: torch-npu==2.9.0.post1
