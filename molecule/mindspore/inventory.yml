---
vllm:
  hosts:
    atlas1:
      lab: {form: a2}
  vars:
    vllm_model: Qwen3-8B
    vllm_engine: mindspore
    vllm_version: 0.3.0
    vllm_install: source
    vllm_git_sources: {vllm-mindspore: /srv/packages/git/vllm-mindspore}
    vllm_env: {MINDFORMERS_MODEL_CONFIG: /srv/predict.yaml}
    vllm_devices: 3
