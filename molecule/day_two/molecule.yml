---
# Keys, the watchdog, and the playbooks for a service that is up.
{}
