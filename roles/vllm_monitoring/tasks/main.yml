---
- name: Run the exporter, and list this host's targets on the controller
  npuops.ascend._monitor:
  become: true
