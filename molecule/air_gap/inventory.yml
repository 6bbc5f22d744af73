---
vllm:
  hosts:
    atlas1:
      lab: {form: a2}
  vars:
    vllm_model: Qwen3-8B
