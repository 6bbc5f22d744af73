---
# Managed by npuops.ascend. For Grafana's folder provisioning/dashboards.
apiVersion: 1
providers:
  - name: npuops.ascend
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards/npuops
