---
- name: Only get the weights
  hosts: vllm
  gather_facts: false
  roles:
    - npuops.ascend.model_weights
  post_tasks:
    - name: Say where they are
      ansible.builtin.debug:
        msg: weights in {{ vllm_weights.default }}
