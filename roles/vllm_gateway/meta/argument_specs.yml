---
# Derived from roles/vllm/meta/argument_specs.yml by `make docs`.
argument_specs:
  main:
    short_description: Put nginx in front of vLLM replicas
    description:
      - >-
        Runs an nginx of its own in front of the services in any host's C(vllm_result).
        It installs the distribution's package if the host has no nginx.
    options:
      vllm_services: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_api_key: {type: raw, no_log: true, description: As in the role C(npuops.ascend.vllm).}
      vllm_args: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_env: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_node_address: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_gateway_state: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_gateway_listen: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_gateway_port: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_gateway_api_key: {type: raw, no_log: true, description: As in the role C(npuops.ascend.vllm).}
      vllm_gateway_certificate: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_gateway_certificate_key: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_gateway_body_limit: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_gateway_timeout: {type: raw, description: As in the role C(npuops.ascend.vllm).}
