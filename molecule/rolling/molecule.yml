---
# Updates of three replicas behind the gateway, under streaming load.
scenario:
  test_sequence: [create, converge, verify, destroy]
