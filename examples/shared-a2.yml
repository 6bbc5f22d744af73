---
# Shared A2 servers. The deploy finds each model by its name, shows the plan, and asks before it changes anything.
# If the named cards are busy, it takes other ones.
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
