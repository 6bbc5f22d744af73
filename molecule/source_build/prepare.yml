---
- name: Prepare
  hosts: vllm
  gather_facts: false
  become: true
  tasks:
    - name: Install the compilers
      ansible.builtin.apt:
        name: g++
        install_recommends: false
        update_cache: true

    - name: Give the user a stand-in conda, wheels and repositories
      ansible.builtin.shell:
        cmd: |
          set -e
          make-env /opt/unused
          install -D /opt/lab/conda /home/ops/miniconda3/bin/conda
          echo CC=/usr/bin/false >> /etc/environment
          su ops -c 'make-packages ~/packages'
        creates: /home/ops/packages
