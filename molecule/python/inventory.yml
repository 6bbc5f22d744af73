---
vllm:
  hosts:
    atlas1:
      lab: {form: 300i-duo}
  vars:
    vllm_model: Qwen3-8B
    vllm_runtime: python
    vllm_python_env: /opt/my env
    vllm_devices: 2,3
