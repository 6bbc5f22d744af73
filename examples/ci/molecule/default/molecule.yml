---
ansible:
  cfg:
    defaults: {callback_result_format: yaml}
    connection: {pipelining: true}
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory.yml
  playbooks:
    converge: ../../site.yml
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
