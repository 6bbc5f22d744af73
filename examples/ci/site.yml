---
- name: Serve our chat model
  hosts: vllm
  gather_facts: false
  roles:
    - role: npuops.ascend.vllm
      vllm_model: Acme-Chat-32B
      vllm_served_name: chat
      vllm_args: {max-log-len: 200}
