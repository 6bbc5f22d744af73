---
# One model on two hosts.
{}
