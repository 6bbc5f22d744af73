---
# Managed by npuops.ascend.
groups:
  - name: npuops.ascend
    rules:
      - alert: VllmDown
        expr: up{job="vllm"} == 0 unless on (host, service, instance_id) npuops_service_phase{phase=~"stopped|starting"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.host }} does not answer. See the status and logs playbooks."
      - alert: VllmStalled
        expr: npuops_service_phase{phase="stalled"}
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.host }} makes no tokens, and the watchdog has given up."
      - alert: VllmQueueing
        expr: sum by (host, service) (vllm:num_requests_waiting) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Requests have queued at {{ $labels.service }} on {{ $labels.host }} for 15 minutes. Add a replica."
      - alert: NpuUnhealthy
        expr: npu_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Card {{ $labels.card }} of {{ $labels.host }} reports bad health. See `npu-smi info -t health`."
      - alert: NpuHot
        expr: npu_temperature_celsius > 85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Card {{ $labels.card }} of {{ $labels.host }} is at {{ $value }} °C. Check the fans."
      - alert: NpuMetricsMissing
        expr: npu_smi_up == 0 or up{job="npu"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} gives no card metrics. Run the doctor playbook."
