---
# Updates of three replicas behind the gateway, under streaming load.
ansible:
  playbooks:
    converge: ../shared/with_gateway.yml
scenario:
  test_sequence: [create, converge, verify, destroy]
