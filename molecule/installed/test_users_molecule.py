"""The example in examples/ci, run as a user would: from the installed tarball, in folders outside the checkout."""

import concurrent.futures
import shutil
import subprocess

import pytest
import yaml

from tests.lab import hosts, machine, molecule_steps
from tests.lab.playbooks import Run

CRASHING = {
    "form": "a3",
    "image": "mirror.invalid/vllm-ascend:v0.23.0-a3",
    "models": {"Acme-Chat-32B": {"size": "32B", "quantization": "W8A8"}},
    "engine_fault": "crash",
}


class Project:
    def __init__(self, folder, environment, host=None):
        self.folder = shutil.copytree(machine.ROOT / "examples/ci", folder / "repository")
        self.environment = {**environment, "MOLECULE_EPHEMERAL_DIRECTORY": str(folder / "molecule")}
        self.group = molecule_steps.MoleculeRun("default", self.folder, folder / "molecule").group
        if host:
            inventory = {"vllm": {"hosts": {"atlas1": host}}}
            (self.folder / "molecule/default/inventory.yml").write_text(yaml.safe_dump(inventory))

    def molecule(self, *arguments):
        done = subprocess.run(
            [machine.tool("molecule"), *arguments],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return Run(done.returncode, done.stdout, 0)

    def hosts(self):
        return hosts.find(machine.engine(), self.group)


@pytest.fixture
def project(play, from_tarball, tmp_path):
    # The clone's lab has the images already, which saves minutes.
    shared = {"ANSIBLE_COLLECTIONS_PATH": str(from_tarball), "NPUOPS_LAB_STATE": str(machine.STATE)}
    made = []

    def make(host=None):
        made.append(Project(tmp_path / f"user {len(made)}", {**play.environment(), **shared}, host))
        return made[-1]

    yield make
    for each in made:
        hosts.remove(machine.engine(), each.group)


def test_the_example_passes_while_a_run_with_the_same_names_fails_and_cleans_up(project):
    example, crashing = project(), project({"lab": CRASHING, "vllm_image": CRASHING["image"]})
    with concurrent.futures.ThreadPoolExecutor() as pool:
        passing = pool.submit(example.molecule, "test", "--destroy=never")
        failed, passed = crashing.molecule("test"), passing.result()

    assert passed.status == 0, passed.output
    assert failed.status != 0
    assert "the stand-in was told to crash" in failed.text, failed.output
    assert crashing.hosts() == []
    (survivor,) = example.hosts()
    assert "--max-log-len" in survivor.run("pgrep -af '[v]llm serve'")
    assert example.molecule("destroy").status == 0
    assert example.hosts() == []


def test_a_wrong_key_stops_the_create_step(project):
    mistaken = project({"lab": {"busy_card": [0]}})
    run = mistaken.molecule("create")
    assert run.status != 0
    assert "Did you mean busy_cards?" in run.text, run.output
    assert mistaken.hosts() == []
