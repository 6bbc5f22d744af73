---
vllm:
  hosts:
    atlas1:
      lab: {form: a2}
  vars:
    vllm_model: Qwen3-8B
    vllm_runtime: existing_container
    vllm_container_name: work
    vllm_devices: 4,5
