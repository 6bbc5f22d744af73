---
# MiniCPM5-2B, which only answers in thinking mode. Its tool parser needs 0.23.0.
vllm:
  hosts:
    plain:
      vllm_version: 0.18.0
    with-tools:
      vllm_version: 0.23.0
      vllm_tools: true
  vars:
    vllm_model: openbmb/MiniCPM5-2B
    vllm_verify_prompts:
      - {prompt: "1+1=?", expect: 2}
