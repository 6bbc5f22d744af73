---
# Derived from roles/vllm/meta/argument_specs.yml by `make docs`.
argument_specs:
  main:
    short_description: Ask an OpenAI-compatible endpoint, and judge its answers
    description:
      - >-
        Asks a deployed service, or any OpenAI-compatible endpoint that the host reaches, and judges the answers.
        It changes nothing, and leaves C(vllm_result).
    options:
      vllm_name: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_served_name: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_services: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_listen: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_port: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_api_key: {type: raw, no_log: true, description: As in the role C(npuops.ascend.vllm).}
      vllm_supervisor: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_home: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_tools: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_verify_kind: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_verify_prompts: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_verify_url: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_node_address: {type: raw, description: As in the role C(npuops.ascend.vllm).}
