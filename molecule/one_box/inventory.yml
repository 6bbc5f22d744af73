---
vllm:
  hosts:
    atlas1:
      lab: {form: a2}
  vars:
    vllm_model: Qwen3-8B
vllm_gateway:
  hosts:
    atlas1:
  vars:
    vllm_gateway_api_key: sk-replicas-0123456789
