---
# For molecule's create step: boot a simulated host for each host of the inventory. See docs/ci.md.
- name: Create the simulated hosts
  hosts: localhost
  gather_facts: false
  become: false
  vars:
    __vllm_lab_variables: [lab, ansible_host, ansible_ssh_host, ansible_port, ansible_ssh_port, ansible_connection]
  tasks:
    - name: Boot the hosts, which takes some minutes the first time
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab.molecule_steps, create]
        chdir: "{{ playbook_dir }}/.."
        # Only these variables are read, since the others may not be defined yet.
        stdin: >-
          {% set found = {} %}
          {%- for host in groups.all if host != 'localhost' %}
          {%- set names = __vllm_lab_variables | select('in', hostvars[host]) | list %}
          {%- set _ = found.update({host: dict(names | zip(names | map('extract', hostvars[host])))}) %}
          {%- endfor %}{{ found | to_json }}
      register: __vllm_lab
      changed_when: true
      failed_when: false

    - name: Say why the hosts did not boot
      ansible.builtin.fail:
        msg: "{{ __vllm_lab.stderr | default(__vllm_lab.msg, true) }}"
      when: __vllm_lab.rc | default(1) != 0
