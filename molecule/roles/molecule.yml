---
# The modules, and each role alone, from somebody else's playbook.
ansible:
  playbooks:
    converge: converge.yml
