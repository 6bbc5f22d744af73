---
galaxy_info:
  author: The npuops.ascend developers
  description: Export card metrics, and write a Prometheus configuration
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - name: GenericLinux
allow_duplicates: true
dependencies: []
