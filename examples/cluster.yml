---
# One model on two hosts. The plan chooses the parallel sizes, ranks, addresses and ports.
vllm:
  children:
    deepseek:
      hosts:
        atlas1:
        atlas2:
      vars:
        vllm_cluster: deepseek
        vllm_model: DeepSeek-V3.1-w8a8
