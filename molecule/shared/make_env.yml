---
- name: Prepare
  hosts: vllm
  gather_facts: false
  become: true
  tasks:
    - name: Make a Python environment with the stand-in engine
      ansible.builtin.command:
        argv: [make-env, /opt/my env]
        creates: /opt/my env

    - name: Make stand-in wheels and repositories
      ansible.builtin.command:
        argv: [make-packages, /srv/packages]
        creates: /srv/packages
