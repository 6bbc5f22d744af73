---
# A bad deploy never costs the running service.
{}
