---
vllm:
  hosts:
    atlas1:
      lab: {form: a2, old_python: true}
  vars:
    vllm_model: Qwen3-8B
