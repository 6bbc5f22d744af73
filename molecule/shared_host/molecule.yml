---
# Other people's work, several services, and two controllers at once.
{}
