---
vllm:
  hosts:
    atlas1:
      lab: {form: a2, real_models: [HuggingFaceTB/SmolLM2-135M-Instruct]}
    atlas2:
      lab: {form: a2, real_models: [HuggingFaceTB/SmolLM2-135M-Instruct]}
  vars:
    vllm_model: Qwen3-8B
    vllm_cluster: vllm
    vllm_listen: 0.0.0.0
    vllm_api_key: sk-replicas-0123456789
    vllm_split:
      prefill: {replicas: 1}
      decode: {replicas: 2}
