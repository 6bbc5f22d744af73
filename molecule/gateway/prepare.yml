---
- name: Prepare
  hosts: vllm_gateway
  gather_facts: false
  become: true
  tasks:
    - name: Make a certificate for the host's address
      ansible.builtin.shell:
        cmd: |
          mkdir '/etc/my certs' && cd '/etc/my certs'
          openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=lab -keyout key -out certificate \
            -addext subjectAltName=IP:{{ ansible_host }}
          cat certificate key > '$site.pem'
        creates: /etc/my certs
