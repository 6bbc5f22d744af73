"""What the lab accepts from a user's molecule scenario, and what it refuses before it boots anything."""

import json

import pytest
from ansible_collections.npuops.ascend.plugins.plugin_utils._catalog import upstream, versions

from tests.lab import hosts, images, lab_variable, machine, molecule_steps
from tests.lab.engine.standin import arguments

from .support import ROOT


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "STATE", tmp_path / "state")
    monkeypatch.setattr(machine, "running_engine", lambda: None)
    monkeypatch.setattr(hosts, "boot", lambda group, specs: [])
    return molecule_steps.MoleculeRun("default", tmp_path, tmp_path)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"lab": "a2"}, "atlas1: lab is 'a2'. It must be a mapping"),
        ({"lab": {"busy_card": [0]}}, "unknown key busy_card. Did you mean busy_cards?"),
        ({"lab": {"form": "910b"}}, "lab.form is '910b'. It must be one of a2, a3"),
        ({"lab": {"system": "kylin"}}, "one of ubuntu, openeuler"),
        ({"lab": {"engine_fault": True}}, "one of crash, graph"),
        ({"lab": {"image": "no tag"}}, "a name with a tag"),
        ({"lab": {"busy_cards": "0,1"}}, "a list of numbers from 0 to 7"),
        ({"lab": {"form": "a3", "unhealthy_cards": [16]}}, "a list of numbers from 0 to 15"),
        ({"lab": {"models": ["Qwen3-8B"]}}, "map each model's name to its size"),
        ({"lab": {"models": {"m": "33B"}}}, "lab.models.m.size is '33B'. It must be one of 0.6B"),
        ({"lab": {"models": {"m": {"size": "8B", "quantization": "awq"}}}}, "one of none, W8A8"),
        ({"lab": {"models": {"m": {"size": "8B", "config": "x"}}}}, "entries for config.json"),
        ({"ansible_host": "192.0.2.7"}, "sets ansible_host, so the test could reach a real machine"),
        ({"ansible_connection": "local"}, "sets ansible_connection"),
    ],
)
def test_a_bad_host_is_refused_with_the_cause(run, variables, message):
    with pytest.raises(machine.LabError) as refusal:
        molecule_steps.create(run, {"atlas1": variables})
    assert message in str(refusal.value)


def test_the_address_from_an_earlier_create_is_not_taken_for_a_real_one(run):
    run.inventory.parent.mkdir()
    run.inventory.write_text(json.dumps({"all": {"hosts": {"atlas1": {"ansible_host": "192.0.2.7"}}}}))
    molecule_steps.create(run, {"atlas1": {"ansible_host": "192.0.2.7"}})
    assert "192.0.2.7" not in run.inventory.read_text()


def test_two_projects_take_turns_in_one_folder_of_molecule(run, tmp_path):
    other = molecule_steps.MoleculeRun("default", tmp_path / "other", run.folder)
    molecule_steps.create(run, {"atlas1": {}})
    with pytest.raises(machine.LabError, match="Set MOLECULE_EPHEMERAL_DIRECTORY"):
        molecule_steps.destroy(other)
    with pytest.raises(machine.LabError, match="Set MOLECULE_EPHEMERAL_DIRECTORY"):
        molecule_steps.create(other, {"atlas1": {}})
    molecule_steps.destroy(run)
    molecule_steps.create(other, {"atlas1": {}})


def test_a_model_is_a_name_or_a_path_and_a_form_may_be_a_number():
    parsed = lab_variable.parse(
        "atlas1", {"form": 950, "models": {"a/b": "2B", "/c": {"size": "7B", "quantization": "W8A8"}}}
    )
    assert parsed.models == (hosts.Model("/home/weights/a/b", "2B"), hosts.Model("/c", "7B", "W8A8"))
    assert parsed.image.endswith("-a5")


def test_the_manual_has_each_public_key_and_quotes_the_example():
    page = (ROOT / "docs/ci.md").read_text()
    assert [key for key in lab_variable.PUBLIC_KEYS if f"| `{key}` |" not in page] == []
    for name in ("molecule", "inventory", "create"):
        assert (ROOT / f"examples/ci/molecule/default/{name}.yml").read_text().removeprefix("---\n") in page


def test_the_stand_in_knows_each_flag_of_its_release(capsys):
    with pytest.raises(SystemExit):
        arguments.parse(["--help"])
    offered = set(capsys.readouterr().out.replace(",", " ").split())
    release = versions.EngineVersion(images.RELEASE)
    real = {f"--{flag}" for flag in upstream.ever_known("flags") if upstream.has("flags", flag, release)}
    assert "--max-log-len" in real
    assert real - offered == set()
