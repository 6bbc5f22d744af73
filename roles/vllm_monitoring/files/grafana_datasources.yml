---
# Managed by npuops.ascend. For Grafana's folder provisioning/datasources. Leave it out if Grafana has your Prometheus.
apiVersion: 1
datasources:
  - name: npuops.ascend
    uid: npuops-ascend
    type: prometheus
    access: proxy
    url: http://localhost:9090
