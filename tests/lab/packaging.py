"""The collection as users get it, and other releases of ansible-core to run it with."""

from __future__ import annotations

import argparse
import importlib.resources
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from .machine import ROOT, STATE, LabError, python, run, step, tool

OLDEST_CORE = "ansible-core~=2.16.0"
# ansible-test would download get-pip.py from its own server. It takes a script at this place instead, if there is one.
_GET_PIP = """
import subprocess, sys
wanted = [word for word in sys.argv if "==" in word]
subprocess.check_call([{python!r}, "-m", "pip", "--python", sys.executable, "install", "--quiet", *wanted])
"""


def copy_of_the_tree(folder: Path) -> Path:
    """With what is not committed yet."""
    folder.mkdir(parents=True, exist_ok=True)
    listed = subprocess.run(
        ["git", "ls-files", "-coz", "--exclude-standard"], cwd=ROOT, capture_output=True, check=True
    )
    names = b"\0".join(name for name in listed.stdout.split(b"\0") if name and (ROOT / name.decode()).exists())
    subprocess.run(["xargs", "-0", "cp", "-P", "--parents", "-t", folder], cwd=ROOT, input=names, check=True)
    return folder


def install(source: str, folder: Path) -> Path:
    """Returns the path for ANSIBLE_COLLECTIONS_PATH."""
    run(
        tool("ansible-galaxy"),
        "collection",
        "install",
        source,
        "--collections-path",
        folder,
        env={"ANSIBLE_COLLECTIONS_PATH": str(folder)},
    )
    return folder


def install_from_tarball(scratch: Path) -> Path:
    run(tool("ansible-galaxy"), "collection", "build", "--output-path", scratch, ROOT)
    return install(str(next(scratch.glob("npuops-ascend-*.tar.gz"))), scratch / "collections")


def core(which: str) -> Path:
    """The bin folder of the `oldest` supported ansible-core, or of the `newest` that a Python of this machine takes."""
    folder = STATE / f"core-{which}"
    versions = ("3.12", "3.11", "3.10") if which == "oldest" else ("3.14", "3.13", "3.12")
    if not (folder / "bin/ansible-playbook").exists():
        with step(f"installing the {which} ansible-core"):
            run(
                next(filter(None, map(python, versions)), sys.executable),
                "-m",
                "venv",
                "--clear",
                folder,
            )
            requirement = OLDEST_CORE if which == "oldest" else "ansible-core"
            run(folder / "bin/python", "-m", "pip", "install", "--no-compile", requirement)
    return folder / "bin"


def sanity(_options: argparse.Namespace) -> None:
    home = STATE / "sanity-home"
    source = (importlib.resources.files("ansible_test") / "_internal/python_requirements.py").read_text()
    (home / ".ansible/test/cache").mkdir(parents=True, exist_ok=True)
    for version in re.findall(r"pip='([\d.]+)'", source):
        (home / f".ansible/test/cache/get_pip_{version.replace('.', '_')}.py").write_text(
            _GET_PIP.format(python=sys.executable)
        )
    with tempfile.TemporaryDirectory() as scratch:
        installed = install_from_tarball(Path(scratch)) / "ansible_collections/npuops/ascend"
        checks = [
            [tool("ansible-test"), "sanity", "--local", "--python", "{}.{}".format(*sys.version_info), "--color", "no"],
            [tool("antsibull-docs"), "lint-collection-docs", "--plugin-docs", "--skip-rstcheck", "."],
        ]
        for command in checks:
            if subprocess.run(
                command, cwd=installed, env={**os.environ, "HOME": str(home)}, stdin=subprocess.DEVNULL
            ).returncode:
                raise LabError(f"{Path(command[0]).name} found faults.")
