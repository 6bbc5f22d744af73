---
# What all scenarios share. Each has an inventory.yml, whose `lab` variable describes the host to boot.
prerun: false
dependency:
  enabled: false
ansible:
  cfg:
    defaults:
      callback_result_format: yaml
      display_skipped_hosts: false
      forks: 20
      inject_facts_as_vars: false
    connection:
      pipelining: true
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory.yml
        - --diff
  playbooks:
    create: ../../playbooks/molecule_create.yml
    converge: ../../deploy.yml
    destroy: ../../playbooks/molecule_destroy.yml
verifier:
  name: testinfra
  directory: .
  options:
    v: true
    tb: short
    durations: "10"
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
