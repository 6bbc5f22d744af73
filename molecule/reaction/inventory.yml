---
vllm:
  hosts:
    atlas1:
      lab: {form: a2, code_cache: false}
  vars:
    vllm_model: Qwen3-8B
