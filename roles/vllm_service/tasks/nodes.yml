---
- name: Nodes | Find each node's address and free ports
  npuops.ascend._cluster:
    step: look
  register: __vllm_node
  when: vllm_cluster | default('', true) | string | length > 0 and __vllm_scope | default('') not in ['environments', 'shell']
