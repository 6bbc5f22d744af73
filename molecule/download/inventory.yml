---
vllm:
  hosts:
    atlas1:
      lab:
        form: 300i-duo
        hub_clients: true
        real_models: [HuggingFaceTB/SmolLM2-135M-Instruct]
  vars:
    vllm_model: Lab/Smol
    vllm_model_source: huggingface
    vllm_hub_url: http://127.0.0.1
    vllm_image: npuops-lab/vllm-cpu:latest
    vllm_mounts: [/opt/real-vllm:ro]
    vllm_mode: eager
    vllm_args: {dtype: null}
