---
vllm:
  hosts:
    atlas1:
      lab: {form: a2}
    atlas2:
      lab: {form: a2}
    atlas3:
      lab: {form: a2}
  vars:
    vllm_model: Qwen3-8B
    vllm_listen: 0.0.0.0
    vllm_api_key: sk-replicas-0123456789
vllm_gateway:
  hosts:
    atlas1:
