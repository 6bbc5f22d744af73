---
# Qwen3.6-27B in W8A8 on one 910B3, built from source in a ModelArts notebook: no root, no Docker, no systemd.
vllm:
  hosts:
    localhost:
      ansible_connection: local
  vars:
    vllm_model: Eco-Tech/Qwen3.6-27B-w8a8
    vllm_model_source: modelscope
    vllm_download_dir: /home/ma-user/work/models
    vllm_runtime: python
    vllm_supervisor: scripts
    vllm_home: /home/ma-user/work/vllm
    vllm_install: source
    vllm_version: 0.19.1rc1
    # No package index has the two wheels in vllm_pip_packages, so put them into this folder.
    vllm_pip_wheels: /home/ma-user/work/wheels
    vllm_pip_packages: [torch-npu==2.9.0.post1, triton-ascend==3.2.0.dev20260322]
    vllm_port: 8010
    vllm_context: 4096
    vllm_args: >-
      --seed 1024 --trust-remote-code --gpu-memory-utilization 0.82 --max-num-seqs 1 --max-num-batched-tokens 2048
      --no-enable-prefix-caching --compilation-config '{"cudagraph_capture_sizes": [1, 2, 4]}'
    vllm_env: {HCCL_OP_EXPANSION_MODE: AIV, HCCL_BUFFSIZE: 1024, OMP_NUM_THREADS: 1}
