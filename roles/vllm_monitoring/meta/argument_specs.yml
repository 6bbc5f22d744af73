---
# Derived from roles/vllm/meta/argument_specs.yml by `make docs`.
argument_specs:
  main:
    short_description: Export card metrics, and write a Prometheus configuration
    description:
      - >-
        Runs an exporter of card metrics, and writes a Prometheus configuration with alert rules, and a Grafana dashboard, on the controller.
    options:
      vllm_name: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_services: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_api_key: {type: raw, no_log: true, description: As in the role C(npuops.ascend.vllm).}
      vllm_node_address: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_npu_smi: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_monitoring_state: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_monitoring_listen: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_monitoring_port: {type: raw, description: As in the role C(npuops.ascend.vllm).}
      vllm_report_dir: {type: raw, description: As in the role C(npuops.ascend.vllm).}
