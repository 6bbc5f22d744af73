---
- name: Somebody else's playbook
  hosts: vllm
  become: "{{ as_root }}"
  gather_facts: false
  roles:
    - role: npuops.ascend.vllm
      vllm_name: first
      vllm_verify_prompts: [{prompt: !unsafe "Repeat: {{ 7 * 7 }} $(id) `id` 50% \"q\" 你好"}]
  tasks:
    - name: Use the role again
      ansible.builtin.include_role:
        name: npuops.ascend.vllm
      vars:
        vllm_name: second

    - name: Use the modules
      npuops.ascend.npu_card_free:
      become: true
      register: cards

    - name: Read the model
      npuops.ascend.model_quant_detect:
        path: /home/weights/Qwen3-8B
      register: model

    - name: Read the chips
      npuops.ascend.npu_info:
      register: chips

    - name: Find the model
      npuops.ascend.model_find:
      register: found

    - name: Require two services that share nothing
      ansible.builtin.assert:
        that:
          - "[vllm_result.first.devices, vllm_result.second.devices, cards.free[0]] == [[0], [1], 2]"
          - "[chips.family, model.quantization.method, found.models | length] == ['a2', 'none', 1]"
