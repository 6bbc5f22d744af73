"""Run molecule's scenarios, and leave the machine as it was found."""

from __future__ import annotations

import argparse
import os
import subprocess
import time

import yaml

from . import hosts, images, machine, real_vllm
from .machine import ROOT, LabError, tool


def _prepare(names: list[str]) -> None:
    """The slow builds and downloads, here where their progress shows."""
    client = machine.engine()
    images.host(client)
    images.real(client)
    for name in names:
        inventory = yaml.safe_load((ROOT / "molecule" / name / "inventory.yml").read_text())
        for model in {
            model for host in inventory["vllm"]["hosts"].values() for model in host["lab"].get("real_models", [])
        }:
            if "LAB_VLLM_IMAGE" not in os.environ:
                real_vllm.install()
            real_vllm.download(model)


def scenarios(options: argparse.Namespace) -> None:
    known = sorted(path.parent.name for path in ROOT.glob("molecule/*/molecule.yml"))
    if not set(options.names) <= set(known):
        raise LabError(f"SCENARIO must be one of: {', '.join(known)}.")
    was_running = machine.running_engine() is not None
    results = {}
    try:
        _prepare(options.names)
        for name in options.names:
            began = time.monotonic()
            molecule = [tool("molecule"), "--base-config", f"{ROOT}/.config/molecule/config.yml"]
            status = subprocess.run(
                [*molecule, "test", "--no-command-borders", "-s", name], cwd=ROOT, stdin=subprocess.DEVNULL
            ).returncode
            results[name] = (status, time.monotonic() - began)
            hosts.remove(machine.engine(), name)
    finally:
        if not was_running:
            machine.stop_own_engine()
    for name, (status, seconds) in results.items():
        print(f"{name:<20}{'FAILED' if status else 'passed'} in {seconds:.0f} s")
    failed = sum(bool(status) for status, _seconds in results.values())
    print(f"scenarios: {len(results) - failed} passed, {failed} failed")
    if failed:
        raise LabError("A scenario failed.")
