---
# Qwen2.5-7B-Instruct on vllm-mindspore. One host follows the r0.3.0 tutorial, and the other builds a current release.
vllm:
  hosts:
    tutorial:
      vllm_version: 0.3.0
      vllm_env: {MINDFORMERS_MODEL_CONFIG: /home/weights/predict_qwen2_5_7b_instruct.yaml}
    current:
      vllm_install: source
  vars:
    vllm_engine: mindspore
    vllm_model: Qwen/Qwen2.5-7B-Instruct
    vllm_model_source: huggingface
