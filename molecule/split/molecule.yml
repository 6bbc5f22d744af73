---
# A prefill/decode split on two hosts, behind real vllm-router: first the stand-in engine, then real vLLM with NIXL.
scenario:
  test_sequence: [create, converge, verify, destroy]
