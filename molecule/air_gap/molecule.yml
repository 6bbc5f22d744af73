---
# A bundle made on the controller, and a host with no route out.
scenario:
  test_sequence: [create, verify, destroy]
