---
rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="vllm", host="a", service="crashed"}', values: 0x20}
      - {series: 'up{job="vllm", host="a", service="resting"}', values: 0x20}
      - {series: 'up{job="vllm", host="a", service="fine"}', values: 1x20}
      - {series: 'npuops_service_phase{host="a", service="resting", phase="stopped"}', values: 1x20}
      - {series: 'npuops_service_phase{host="a", service="crashed", phase="restarting"}', values: 1x20}
      - {series: 'npuops_service_phase{host="a", service="stuck", phase="stalled"}', values: 1x20}
      - {series: 'vllm:num_requests_waiting{host="a", service="busy"}', values: 3x20}
      - {series: 'vllm:num_requests_waiting{host="a", service="fine"}', values: 3x5 0x14}
      - {series: 'npu_healthy{host="a", card="0"}', values: 1x20}
      - {series: 'npu_healthy{host="a", card="1"}', values: 0x20}
      - {series: 'npu_temperature_celsius{host="a", card="0"}', values: 90x20}
      - {series: 'npu_temperature_celsius{host="a", card="1"}', values: 60x20}
      - {series: 'npu_smi_up{host="b"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname, service, card) (ALERTS{alertstate="firing"})
        eval_time: 18m
        exp_samples:
          - {labels: '{alertname="VllmDown", service="crashed"}', value: 1}
          - {labels: '{alertname="VllmStalled", service="stuck"}', value: 1}
          - {labels: '{alertname="VllmQueueing", service="busy"}', value: 1}
          - {labels: '{alertname="NpuUnhealthy", card="1"}', value: 1}
          - {labels: '{alertname="NpuHot", card="0"}', value: 1}
          - {labels: '{alertname="NpuMetricsMissing"}', value: 1}
