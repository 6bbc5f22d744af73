---
vllm:
  hosts:
    atlas1:
      lab:
        form: a2
        real_models: [HuggingFaceTB/SmolLM2-135M-Instruct]
  vars:
    vllm_model: Qwen3-8B
    vllm_runtime: python
    vllm_python_env: /opt/my env
    vllm_supervisor: scripts
    vllm_home: ~/work/50% "vllm"
