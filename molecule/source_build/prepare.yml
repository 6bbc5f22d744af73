---
- name: Prepare
  hosts: vllm
  gather_facts: false
  become: true
  tasks:
    - name: Give the user a stand-in conda, compilers, wheels and repositories
      ansible.builtin.shell:
        cmd: |
          set -e
          make-env /opt/unused
          touch /usr/local/bin/gcc /usr/local/bin/g++ && chmod +x /usr/local/bin/g*
          install -D /opt/lab/conda /home/ops/miniconda3/bin/conda
          echo CC=/usr/bin/false >> /etc/environment
          su ops -c 'make-packages ~/packages'
        creates: /home/ops/packages
