"""What the playbooks molecule_create and molecule_destroy run, in a clone and in the installed collection."""

from __future__ import annotations

import hashlib
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import machine  # first, since it explains a missing package

# isort: split
from . import hosts, lab_variable
from .machine import ROOT, LabError


@dataclass(frozen=True)
class MoleculeRun:
    scenario: str
    project: Path
    folder: Path  # molecule's ephemeral directory

    @classmethod
    def from_environment(cls) -> MoleculeRun:
        try:
            project, folder = (Path(os.environ[f"MOLECULE_{name}_DIRECTORY"]) for name in ("PROJECT", "EPHEMERAL"))
            return cls(os.environ["MOLECULE_SCENARIO_NAME"], project.resolve(), folder.resolve())
        except KeyError:
            raise LabError("This playbook is a step of molecule. Run `molecule test`: see docs/ci.md.") from None

    @property
    def group(self) -> str:
        """Return the label of this run's hosts. The tests of our own scenarios find theirs by the scenario's name."""
        return self.scenario if self.project == ROOT else hashlib.sha256(os.fsencode(self.folder)).hexdigest()[:12]

    @property
    def inventory(self) -> Path:
        return self.folder / "inventory/lab.json"

    @property
    def owner_file(self) -> Path:
        return self.folder / "lab-owner"

    def require_own_folder(self) -> None:
        """Refuse to share a folder. Molecule gives the same one to all projects whose folders have the same name."""
        owner = Path(self.owner_file.read_text()) if self.owner_file.exists() else self.project
        if owner != self.project and owner.exists():
            raise LabError(
                f"Molecule's folder {self.folder} is in use for {owner}. Set MOLECULE_EPHEMERAL_DIRECTORY to a folder "
                "for this run alone, or run `molecule destroy` in that project."
            )


def _require_no_address(run: MoleculeRun, name: str, variables: dict[str, Any]) -> None:
    """Refuse variables that could win over the lab's, and so send the test to a real machine."""
    earlier = json.loads(run.inventory.read_text())["all"]["hosts"].get(name, {}) if run.inventory.exists() else {}
    found = [key for key, value in variables.items() if key != "lab" and value != earlier.get(key)]
    if found:
        raise LabError(
            f"{name}: the inventory sets {', '.join(found)}, so the test could reach a real machine. "
            "Remove that from the scenario's inventory: the lab says how to reach its hosts."
        )


def create(run: MoleculeRun, described: dict[str, dict[str, Any]]) -> None:
    """Boot the inventory's hosts, and write how to reach them."""
    if not described:
        raise LabError("The inventory has no host. Name it in molecule.yml with --inventory: see docs/ci.md.")
    specs = [lab_variable.parse(name, variables.get("lab", {})) for name, variables in described.items()]
    for name, variables in described.items():
        _require_no_address(run, name, variables)
    with machine.lock():
        run.require_own_folder()
        run.owner_file.write_text(str(run.project))
    reachable = {host.name: host.connection() for host in hosts.boot(run.group, specs)}
    run.inventory.parent.mkdir(parents=True, exist_ok=True)
    run.inventory.write_text(json.dumps({"all": {"hosts": reachable}}))


def destroy(run: MoleculeRun) -> None:
    """Remove the run's hosts. The last run to end also removes the network, and stops the lab's own engine."""
    with machine.lock():
        run.require_own_folder()
        client = machine.running_engine()
        if client:
            hosts.remove(client, run.group)
            # A clone's lab stays up between its scenarios, until `make lab-down`.
            if not machine.IS_OF_A_CLONE and not hosts.find(client):
                hosts.shut_down()
        run.owner_file.unlink(missing_ok=True)


def main() -> int:
    try:
        run = MoleculeRun.from_environment()
        if sys.argv[1] == "create":
            create(run, json.load(sys.stdin))
        else:
            destroy(run)
    except LabError as error:
        print(f"lab: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
