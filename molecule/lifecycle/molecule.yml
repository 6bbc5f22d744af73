---
# A service comes back by itself, and changes only when it should.
{}
