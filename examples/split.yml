---
# A prefill/decode split on three A3 hosts. See docs/split.md.
# Clients use atlas1, the first prefill host. The plan sets the connector, the ranks, the addresses and the ports.
vllm:
  hosts:
    atlas1:
    atlas2:
    atlas3:
  vars:
    vllm_model: Qwen3-235B-A22B-w8a8
    vllm_listen: 0.0.0.0
    vllm_api_key: "{{ vault_vllm_key }}"
    vllm_split:
      prefill:
        hosts: [atlas1]
        args: {tensor-parallel-size: 8, data-parallel-size: 2}
      decode:
        hosts: [atlas2, atlas3]
        args: {tensor-parallel-size: 4, data-parallel-size: 8, max-num-seqs: 64}
