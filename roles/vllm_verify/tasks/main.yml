---
- name: Ask the model
  npuops.ascend._verify:
  register: __vllm_verified
  # Root is needed only to read a deployed service's key.
  become: "{{ vllm_verify_url is not defined and vllm_supervisor | default('systemd', true) == 'systemd' }}"

- name: Leave the result for later tasks
  ansible.builtin.import_tasks: result.yml
