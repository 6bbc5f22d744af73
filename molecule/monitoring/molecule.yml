---
# The exporter, and the generated configuration in a real Prometheus.
scenario:
  test_sequence: [create, converge, verify, destroy]
