---
# Qwen3 in W8A8SC on the 310P. Name the whole repository as the model, and the plan picks the right TP folder in it.
vllm:
  hosts:
    duo-8b:
      vllm_model: Eco-Tech/Qwen3-8B-w8a8sc-310-vllm
    duo-14b:
      vllm_model: Eco-Tech/Qwen3-14B-w8a8sc-310-vllm
    duo-32b:
      vllm_model: Eco-Tech/Qwen3-32B-w8a8sc-310-vllm
    pro-8b:
      vllm_model: Eco-Tech/Qwen3-8B-w8a8sc-310-vllm
      vllm_image_os: openeuler
  vars:
    vllm_version: 0.22.1rc1
    vllm_network: bridge
    vllm_port: 8080
