---
- name: Prepare
  hosts: vllm
  gather_facts: false
  become: true
  tasks:
    - name: Put the real model on the lab's hub, and start that
      ansible.builtin.shell:
        cmd: |
          mkdir -p /srv/hub/Lab/Smol
          ln -s /home/ops/.cache/huggingface/hub/models--HuggingFaceTB--*/snapshots/* /srv/hub/Lab/Smol/main
          systemd-run --unit=hub /opt/lab/hub.py
        creates: /srv/hub/Lab/Smol
