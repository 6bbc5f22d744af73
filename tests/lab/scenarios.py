"""Run molecule's scenarios, and leave the machine as it was found."""

from __future__ import annotations

import argparse
import concurrent.futures
import os
import subprocess
import time

import yaml

from . import hosts, images, machine, real_vllm
from .machine import ROOT, LabError, step, tool

_TIMED = ("reaction",)  # it measures seconds, so it has the machine to itself
_LONG = ("day_two", "download", "rollback", "shared_host")  # started first, so that the two lanes end together


def _prepare(names: list[str]) -> None:
    """The slow builds and downloads, here where their progress shows."""
    client = machine.engine()
    images.host(client)
    images.real(client)
    hosts.prepare_access(client)
    for name in names:
        inventory = yaml.safe_load((ROOT / "molecule" / name / "inventory.yml").read_text())
        for model in {
            model for host in inventory["vllm"]["hosts"].values() for model in host["lab"].get("real_models", [])
        }:
            if "LAB_VLLM_IMAGE" not in os.environ:
                real_vllm.install()
            real_vllm.download(model)


def _run(name: str, quietly: bool) -> tuple[int, float]:
    """Output of scenarios that run side by side is printed whole, at their end."""
    began = time.monotonic()
    command = [tool("molecule"), "--base-config", f"{ROOT}/.config/molecule/config.yml", "test", "--no-command-borders"]
    output = subprocess.PIPE if quietly else None
    with step(f"scenario {name}", every=120):
        done = subprocess.run(
            [*command, "-s", name], cwd=ROOT, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT
        )
    print((done.stdout or b"").decode(errors="replace"), flush=True)
    hosts.remove(machine.engine(), name)
    return done.returncode, time.monotonic() - began


def scenarios(options: argparse.Namespace) -> None:
    known = sorted(path.parent.name for path in ROOT.glob("molecule/*/molecule.yml"))
    if not set(options.names) <= set(known):
        raise LabError(f"SCENARIO must be one of: {', '.join(known)}.")
    was_running = machine.running_engine() is not None
    alone = [name for name in options.names if name in _TIMED or len(options.names) == 1]
    together = sorted(set(options.names) - set(alone), key=lambda name: (name not in _LONG, name))
    try:
        _prepare(options.names)
        results = {name: _run(name, quietly=False) for name in alone}
        with concurrent.futures.ThreadPoolExecutor(2) as pool:
            results.update(zip(together, pool.map(lambda name: _run(name, quietly=True), together), strict=True))
    finally:
        if not was_running:
            hosts.shut_down()
    for name, (status, seconds) in results.items():
        print(f"{name:<20}{'FAILED' if status else 'passed'} in {seconds:.0f} s")
    failed = sum(bool(status) for status, _seconds in results.values())
    print(f"scenarios: {len(results) - failed} passed, {failed} failed")
    if failed:
        raise LabError("A scenario failed.")
