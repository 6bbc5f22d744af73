---
vllm:
  hosts:
    atlas1:
      lab: {form: 300i-duo}
  vars:
    vllm_model: Qwen3-8B
    vllm_services:
      - {name: open, listen: 0.0.0.0, api_key: sk-open-0123456789}
      - {name: local, api_key: sk-local-0123456789}
