---
galaxy_info:
  author: The npuops.ascend developers
  description: Validate the Ascend driver's device nodes and files
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - name: GenericLinux
allow_duplicates: true
dependencies: []
