---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Update the replicas a batch at a time, and stop at the first failure
  hosts: "{{ vllm_target | default('vllm') }}"
  gather_facts: false
  serial: "{{ vllm_rolling_serial | default(1) }}"
  max_fail_percentage: 0
  pre_tasks:
    - name: Stop if a host of an earlier batch was lost
      ansible.builtin.assert:
        that: ansible_play_hosts_all | difference(ansible_play_hosts) | length == 0
        fail_msg: The rollout stops, since {{ ansible_play_hosts_all | difference(ansible_play_hosts) | join(', ') }} was lost.
        quiet: true
  roles:
    - npuops.ascend.vllm
