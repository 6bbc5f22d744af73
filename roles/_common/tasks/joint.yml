---
- name: Joint | Compare the hosts' plans, and inspect their weights and links
  npuops.ascend._joint:
    step: inspect
    source: "{{ __vllm_source }}"
  register: __vllm_inspected

- name: Joint | Change all hosts as one
  when: __vllm_inspected.takes_part
  block:
    - name: Joint | Try the ports and links between the hosts
      npuops.ascend._joint:
        step: reach
        source: "{{ __vllm_source }}"
      register: __vllm_reached

    - name: Joint | Give each host its part
      npuops.ascend._joint:
        step: send
        source: "{{ __vllm_source }}"
      register: __vllm_sent

    - name: Joint | Wait until all have switched, or gone back
      npuops.ascend._joint:
        step: settle
        source: "{{ __vllm_source }}"
  always:
    - name: Joint | Close the ports that were tried
      npuops.ascend._joint:
        step: close_ports
        source: "{{ __vllm_source }}"
