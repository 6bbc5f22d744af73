"""The machine that the lab runs on: its packages, and a Docker engine."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

try:
    import docker
except ImportError:
    sys.exit(f"lab: The lab needs the Python package docker. Install it: {sys.executable} -m pip install docker")

ROOT = Path(__file__).resolve().parents[2]
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
# An installed collection may be read-only, and an upgrade deletes its folder.
_DEFAULT_STATE = _CACHE / "npuops-lab/molecule" if (ROOT / "MANIFEST.json").exists() else ROOT / ".lab"
STATE = Path(os.environ.get("NPUOPS_LAB_STATE") or _DEFAULT_STATE).resolve()
IS_OF_A_CLONE = STATE.name == ".lab"
REQUIREMENTS = ROOT / "tests/lab/requirements"
# Two labs must not share containers, and a socket's path must be short.
ID = "npuops-lab-" + hashlib.sha256(os.fsencode(STATE.parent if IS_OF_A_CLONE else STATE)).hexdigest()[:8]
_RUN = Path("/run") / ID
_PID_FILE = _RUN / "dockerd.pid"


class LabError(Exception):
    pass


@contextlib.contextmanager
def step(what: str, every: float = 15) -> Iterator[None]:
    """Say what takes long, and keep saying so."""
    began, done = time.monotonic(), threading.Event()

    def tick() -> None:
        while not done.wait(every):
            print(
                f"lab:   still at it: {what.split(' (')[0]} ({time.monotonic() - began:.0f} s)",
                file=sys.stderr,
                flush=True,
            )

    print(f"lab: {what}", file=sys.stderr, flush=True)
    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        done.set()


@contextlib.contextmanager
def lock() -> Iterator[None]:
    """Hold this while changing what the lab's runs share: the engine, the images, the network and its addresses."""
    STATE.mkdir(parents=True, exist_ok=True)
    with (STATE / "lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def run(*argv: str | Path, env: dict[str, str] | None = None) -> str:
    finished = subprocess.run(
        argv, capture_output=True, text=True, check=False, stdin=subprocess.DEVNULL, env={**os.environ, **(env or {})}
    )
    if finished.returncode:
        raise LabError(f"`{' '.join(map(str, argv))[:300]}` failed:\n{(finished.stdout + finished.stderr)[-3000:]}")
    return finished.stdout


def pip_install(target: Path, *arguments: str | Path) -> None:
    """For the Python of the lab's engine images, whichever runs the lab."""
    options = ["--no-deps", "--python-version=3.11", "--only-binary=:all:", f"--target={target}"]
    run(sys.executable, "-m", "pip", "install", *options, *arguments)


def tool(name: str) -> str:
    return str(Path(sys.executable).with_name(name))


def python(version: str) -> str | None:
    """That version's interpreter, from pyenv or the system."""
    installed = sorted(
        Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser().glob(f"versions/{version}.*/bin/python3")
    )
    return next(map(str, installed), None) or shutil.which(f"python{version}", path="/usr/local/bin:/usr/bin")


def require(program: str, *packages: str) -> str:
    def find() -> str | None:
        return shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")

    if not find():
        if os.geteuid() or not shutil.which("apt-get"):
            raise LabError(f"The lab needs {program}. Install it: sudo apt-get install {' '.join(packages)}")
        with step(f"installing {' '.join(packages)}"):
            run("apt-get", "update")
            run("apt-get", "install", "-y", *packages, env={"DEBIAN_FRONTEND": "noninteractive"})
    return find() or program


def running_engine() -> docker.DockerClient | None:
    for url in (f"unix://{_RUN}/docker.sock", None):
        with contextlib.suppress(docker.errors.DockerException, OSError):
            client = docker.DockerClient(url, version="auto", timeout=600) if url else docker.from_env(timeout=600)
            client.ping()
            return client
    return None


def engine() -> docker.DockerClient:
    """The machine's own engine if one runs; else one of the lab's, which leaves the firewall alone."""
    client = running_engine()
    if client:
        return client
    if os.geteuid():
        raise LabError("No Docker engine answers. Start one and join the docker group, or run as root.")
    dockerd = require("dockerd", "docker.io")
    client = running_engine()  # the package may have started it
    if client:
        return client
    with step("starting a Docker engine for the lab"):
        STATE.mkdir(exist_ok=True)
        shutil.rmtree(_RUN, ignore_errors=True)
        _RUN.mkdir()
        options = ["--iptables=false", "--ip-masq=false", "--ip-forward=false", "--bridge=none"]
        options += [f"--data-root={STATE}/docker", f"--exec-root={_RUN}", f"--pidfile={_PID_FILE}"]
        with (STATE / "dockerd.log").open("w") as log:
            command = [dockerd, *options, f"--host=unix://{_RUN}/docker.sock"]
            daemon = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        for _attempt in range(600):
            client = running_engine()
            if client or daemon.poll() is not None:
                break
            time.sleep(0.1)
    if not client:
        raise LabError(f"dockerd did not start. See {STATE}/dockerd.log.")
    return client


def stop_own_engine() -> None:
    with contextlib.suppress(OSError, ValueError):
        process = Path("/proc") / str(int(_PID_FILE.read_text()))
        if str(_PID_FILE) in (process / "cmdline").read_text():
            os.kill(int(process.name), signal.SIGTERM)
            for _attempt in range(300):
                if not _PID_FILE.exists():
                    break
                time.sleep(0.1)
