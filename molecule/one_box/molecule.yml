---
# Replicas, updates side by side and the gateway on one host, under streaming load.
scenario:
  test_sequence: [create, verify, destroy]
