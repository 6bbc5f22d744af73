---
vllm:
  hosts:
    atlas1:
      lab: &lab
        form: a2
        real_models: [HuggingFaceTB/SmolLM2-135M-Instruct]
    atlas2:
      lab: *lab
  vars:
    vllm_model: Qwen3-8B
    vllm_cluster: vllm
    vllm_devices: 0,1
