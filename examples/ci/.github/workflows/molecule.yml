---
name: Molecule

"on":
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  molecule:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - name: Check out
        uses: actions/checkout@v4

      - name: Install Python
        uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      - name: Install the tools
        run: pip install --requirement requirements.txt

      # Commit the collection's tarball under vendor/, or name your git mirror of the collection here.
      - name: Install the collection
        run: sudo env "PATH=$PATH" ansible-galaxy collection install vendor/npuops-ascend-*.tar.gz

      # With a folder of its own, this job can share a runner's machine with another job of this repository.
      - name: Test the playbook on simulated hosts
        run: sudo env "PATH=$PATH" "MOLECULE_EPHEMERAL_DIRECTORY=$RUNNER_TEMP/molecule" molecule test
