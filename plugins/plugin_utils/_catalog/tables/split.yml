---
# The prefill/decode split, from vllm-ascend 0.23.0's source and tutorials.
router:
  version: 0.1.17
  python: [3, 8]
  glibc: "2.28"
  wheels:  # the SHA-256 of each CPU's wheel
    aarch64: 1ec4d5ce14c19431cc84e36238507dff89020ab024d99f042f091f5e9f2c895a
    x86_64: 85c96bea4d573a49b5a8ae4c72ee3dfe733aba26b6f1ff1256e6142f1f42694d
# The connectors whose decoder pulls the cache, which is the exchange that vllm-router speaks.
connectors: [MooncakeConnectorV1, MooncakeHybridConnector, MooncakeConnector, NixlConnector]
connector_since: 0.10.1rc1
# Mooncake takes random ports from 20000 to 20000 + 1000 for each chip, and Linux those from 32768 to 60999.
first_ports: {api: 7100, router: 7000, rollout: 13500, partners: 13600, rpc: 13700, hccl: 61000, cache: 62100}
refused_settings:  # keys of --additional-config, and variables
  recompute_scheduler_enable: vllm-router passes an answer that the decoder has broken off on as complete
  enable_balance_scheduling: &balance vllm-ascend refuses balance scheduling in a split
  VLLM_ASCEND_BALANCE_SCHEDULING: *balance
pays_from_gib: 60  # of weights; upstream's splits are of models of hundreds
