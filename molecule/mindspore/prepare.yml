---
- name: Prepare
  hosts: vllm
  gather_facts: false
  become: true
  tasks:
    - name: Make a stand-in repository, and the model's YAML
      ansible.builtin.shell:
        cmd: |
          make-packages /srv/packages && touch /srv/predict.yaml
        creates: /srv/predict.yaml
