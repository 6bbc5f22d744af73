---
- name: Check the service
  hosts: vllm
  gather_facts: false
  tasks:
    - name: Ask the model by the name that our clients use
      ansible.builtin.uri:
        url: http://127.0.0.1:8000/v1/chat/completions
        method: POST
        body_format: json
        body:
          model: chat
          messages: [{role: user, content: "What is the capital of France?"}]
      register: reply
      failed_when: "'Paris' not in reply.json.choices[0].message.content"

    - name: Read the cards
      npuops.ascend.npu_card_free:
      become: true
      register: cards

    - name: Require that the model took two cards beside the busy and the unhealthy ones
      ansible.builtin.assert:
        that: cards.free | length == 3
        fail_msg: "The free cards are {{ cards.free }}."
