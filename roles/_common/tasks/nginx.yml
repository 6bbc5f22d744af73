---
- name: Nginx | Install the distribution's nginx
  ansible.builtin.package:
    name: nginx
    update_cache: true
  become: true

- name: Nginx | Turn off the welcome page that the package serves on port 80
  ansible.builtin.systemd_service:
    name: nginx
    state: stopped
    enabled: false
  become: true
  when: not ansible_check_mode
