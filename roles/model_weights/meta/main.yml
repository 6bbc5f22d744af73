---
galaxy_info:
  author: The npuops.ascend developers
  description: Find a model on the host, or download or copy it there
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - name: GenericLinux
allow_duplicates: true
dependencies: []
