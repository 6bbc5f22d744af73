---
# Private. Without it, an empty group ends in success. It runs on `all` too, since --limit leaves localhost out.
- name: Find the hosts
  hosts: all:localhost
  gather_facts: false
  tasks:
    - name: Stop if no host is to be worked on
      ansible.builtin.fail:
        msg: >-
          No host matches '{{ __vllm_pattern }}'{{ " within --limit" if ansible_limit is defined else "" }}.
          List your hosts under [{{ __vllm_group | default('vllm') }}] in the inventory given with
          -i{{ '.' if __vllm_group is defined else ', or name others with -e vllm_target=...' }}
      vars:
        __vllm_pattern: "{{ __vllm_group | default(vllm_target | default('vllm')) }}"
      when: >-
        __vllm_pattern not in ansible_play_hosts_all
        and query('ansible.builtin.inventory_hostnames', __vllm_pattern) | intersect(ansible_play_hosts_all) | length == 0
      run_once: true # noqa: run-once[task] (the answer is the same for every host)
