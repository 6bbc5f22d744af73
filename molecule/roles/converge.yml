---
- name: Use each role alone, as somebody else's playbook would
  hosts: vllm
  gather_facts: false
  tasks:
    - name: Validate the driver
      ansible.builtin.include_role:
        name: npuops.ascend.npu_driver

    - name: Get the image before any model is named
      ansible.builtin.include_role:
        name: npuops.ascend.vllm_container
      vars:
        vllm_model: null

    - name: Require the board's image
      ansible.builtin.assert:
        that: vllm_containers.default.image == 'quay.io/ascend/vllm-ascend:v0.23.0'

    - name: Run two services, one after the other
      ansible.builtin.include_role:
        name: npuops.ascend.vllm_service
      vars:
        vllm_name: "{{ item }}"
      loop: [first, second]

    - name: Verify one by its name
      ansible.builtin.include_role:
        name: npuops.ascend.vllm_verify
      vars:
        vllm_name: second

    - name: Require its own card and port
      ansible.builtin.assert:
        that:
          - vllm_result.second.devices == [1]
          - vllm_result.second.url == 'http://127.0.0.1:8001'

    - name: Verify the other as any endpoint
      ansible.builtin.include_role:
        name: npuops.ascend.vllm_verify
      vars:
        vllm_verify_url: localhost:8000/v1

    - name: Require the model's answer
      ansible.builtin.assert:
        that: "'Paris' in vllm_result.default.answer"
