---
# Shared A2 servers: find the model by name, show the plan and ask, and take other cards if the named ones are busy.
vllm:
  hosts:
    atlas1:
      vllm_model: Qwen3-8B
    atlas2:
      vllm_model: Qwen3-32B-W8A8
      vllm_devices: 0,1
  vars:
    vllm_confirm: true
    vllm_on_busy: select
    vllm_args: --trust-remote-code
