---
# MiniCPM5-2B, which answers only in thinking mode. Tool calls need vllm-ascend 0.23.0, which has its parser.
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
