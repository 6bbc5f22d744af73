---
# Debian 11, with its old Docker, systemd, nginx, Prometheus and Python.
{}
