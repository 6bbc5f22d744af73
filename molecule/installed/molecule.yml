---
# The collection installed from a tarball and from git, on other releases of ansible-core and on Python 3.7.
# It also runs the molecule scenario that examples/ci gives to users.
scenario:
  test_sequence: [create, verify, destroy]
