"""Run molecule's scenarios, and leave the machine as it was found."""

from __future__ import annotations

import argparse
import concurrent.futures
import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator

import yaml

from . import hosts, images, lab_variable, machine, real_vllm
from .boards import BOARDS
from .machine import ROOT, LabError, step, tool

_TIMED = ("reaction", "tuning")  # they measure time, so each has the machine to itself
# Started first, so that the lanes end together.
_LONG = """real_vllm split rollback one_box download day_two shared_host lifecycle planning multi_node rootless roles
rolling python default old_host upgrade installed gateway existing_container source_build air_gap"""
_LANES = (os.cpu_count() or 1) + 1  # scenarios also wait, for timeouts and for restarts


def _labs(names: list[str]) -> list[hosts.Spec]:
    inventories = (yaml.safe_load((ROOT / "molecule" / name / "inventory.yml").read_text()) for name in names)
    return [
        lab_variable.parse(name, host["lab"]) for each in inventories for name, host in each["vllm"]["hosts"].items()
    ]


def _install_real(models: set[str]) -> None:
    if models and "LAB_VLLM_IMAGE" not in os.environ:
        real_vllm.install()
    for model in sorted(models):
        real_vllm.download(model)


@contextlib.contextmanager
def _prepared(names: list[str]) -> Iterator[None]:
    """The slow builds and downloads, here where their progress shows."""
    known = sorted(path.parent.name for path in ROOT.glob("molecule/*/molecule.yml"))
    if not set(names) <= set(known):
        raise LabError(f"SCENARIO must be one of: {', '.join(known)}.")
    was_running = machine.running_engine() is not None
    try:
        with concurrent.futures.ThreadPoolExecutor() as pool:
            labs = _labs(names)
            installing = pool.submit(_install_real, {model for lab in labs for model in lab.real_models})
            client = machine.engine()
            machine.require("mmdebstrap", "mmdebstrap", "debian-archive-keyring")
            systems = [pool.submit(images.host, client, suite) for suite in {lab.suite for lab in labs}]
            images.real(client)
            images.saved(client, images.stand_in(client, BOARDS["a2"]))
            hosts.prepare_access(client)
            if any(lab.hub_clients for lab in labs):
                images.with_hub_clients(client, images.stand_in(client, BOARDS["a2"]))
            installing.result()
            for system in systems:
                system.result()
        yield
    finally:
        if not was_running:
            hosts.shut_down()


def prepare(options: argparse.Namespace) -> None:
    with _prepared(options.names):
        print("lab: ready")


def _run(name: str, quietly: bool) -> tuple[int, float]:
    """Output of scenarios that run side by side is printed whole, at their end."""
    began = time.monotonic()
    command = [tool("molecule"), "--base-config", f"{ROOT}/.config/molecule/config.yml", "test", "--no-command-borders"]
    output = subprocess.PIPE if quietly else None
    # A folder of its own, or molecule would believe in the hosts of a run that was killed.
    with step(f"scenario {name}", every=120), tempfile.TemporaryDirectory() as state:
        done = subprocess.run(
            [*command, "-s", name],
            cwd=ROOT,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            env={**os.environ, "MOLECULE_EPHEMERAL_DIRECTORY": state},
        )
    print((done.stdout or b"").decode(errors="replace"), flush=True)
    hosts.remove(machine.engine(), name)
    return done.returncode, time.monotonic() - began


def scenarios(options: argparse.Namespace) -> None:
    alone = [name for name in options.names if name in _TIMED or len(options.names) == 1]
    together = [
        name for name in dict.fromkeys((*_LONG.split(), *options.names)) if name in set(options.names) - set(alone)
    ]
    with _prepared(options.names):
        results = {name: _run(name, quietly=False) for name in alone}
        with concurrent.futures.ThreadPoolExecutor(min(_LANES, 6)) as pool:
            results.update(zip(together, pool.map(lambda name: _run(name, quietly=True), together), strict=True))
    for name, (status, seconds) in results.items():
        print(f"{name:<20}{'FAILED' if status else 'passed'} in {seconds:.0f} s")
    failed = sum(bool(status) for status, _seconds in results.values())
    print(f"scenarios: {len(results) - failed} passed, {failed} failed")
    if failed:
        raise LabError("A scenario failed.")
