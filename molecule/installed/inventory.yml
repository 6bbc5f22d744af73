---
vllm:
  hosts:
    atlas1:
      lab: {form: a2, old_python: true, code_cache: false}
  vars:
    vllm_model: Qwen3-8B
