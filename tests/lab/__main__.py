"""The lab's command line, which the Makefile calls."""

from __future__ import annotations

import argparse
import contextlib
import shlex
import subprocess
import sys

import docker

from . import bench, hosts, images, machine, packaging, real_vllm, scenarios
from .boards import BOARDS
from .machine import ROOT, STATE, LabError

_DEMO_INTRODUCTION = """
Real in this demo: the playbook, SSH, systemd, Docker, vLLM (a CPU build) and the model.
Simulated: the NPUs. npu-smi, the device nodes and the driver's files are stand-ins, and the model runs on the CPU.
So expect a warning about an unknown release, and a KV cache far below the one predicted for an NPU.
"""


def up(options: argparse.Namespace) -> None:
    specs = [hosts.Spec(f"atlas{number + 1}", options.form) for number in range(options.count)]
    (STATE / "hosts").write_text(hosts.inventory(hosts.boot("lab", specs), {"vllm_model": "Qwen3-8B"}))
    print("The hosts are up, with simulated NPUs and a stand-in engine. Try:")
    print("  .venv/bin/ansible-playbook deploy.yml -i .lab/hosts")


def down(_options: argparse.Namespace) -> None:
    hosts.shut_down()
    for name in ("hosts", "demo-hosts"):
        (STATE / name).unlink(missing_ok=True)


def demo(_options: argparse.Namespace) -> None:
    print(_DEMO_INTRODUCTION, flush=True)
    (host,) = hosts.boot("demo", [hosts.Spec("atlas1", real_models=(real_vllm.CHAT_MODEL,))])
    variables = {
        "vllm_model": real_vllm.CHAT_MODEL,
        "vllm_image": images.REAL_IMAGE,
        "vllm_mounts": f"{images.REAL_PACKAGES}:ro",
        "vllm_mode": "eager",
    }
    (STATE / "demo-hosts").write_text(hosts.inventory([host], variables))
    command = [".venv/bin/ansible-playbook", "deploy.yml", "-i", ".lab/demo-hosts"]
    print(f"$ {shlex.join(command)}", flush=True)
    if subprocess.run(command, cwd=ROOT).returncode:
        raise LabError("The deploy failed.")
    print(_DEMO_INTRODUCTION)
    print("To ask again, log in to the host and paste the curl line above:")
    print(f"  ssh -i .lab/ssh_key {host.connection()['ansible_ssh_common_args']} ops@{host.address}")
    print("`make lab-down` removes the host.")


def purge(_options: argparse.Namespace) -> None:
    """The lab's images, where they are in the machine's own engine."""
    client = machine.running_engine()
    if not client:
        return
    for tag in [tag for image in client.images.list("npuops-lab/*") for tag in image.tags]:
        with contextlib.suppress(docker.errors.APIError):  # another checkout's lab may be using it
            client.images.remove(tag)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.lab")
    commands = parser.add_subparsers(required=True)
    parsers = {}
    for command in (
        up,
        down,
        demo,
        purge,
        bench.bench,
        scenarios.prepare,
        scenarios.scenarios,
        packaging.sanity,
    ):
        parsers[command.__name__] = commands.add_parser(command.__name__)
        parsers[command.__name__].set_defaults(command=command)
    parsers["bench"].add_argument("--part", choices=bench.PARTS)
    parsers["up"].add_argument("--form", choices=BOARDS, default="a2")
    parsers["up"].add_argument("--count", type=int, choices=range(1, 33), metavar="1..32", default=1)
    parsers["prepare"].add_argument("names", nargs="+")
    parsers["scenarios"].add_argument("names", nargs="+")
    options = parser.parse_args()
    STATE.mkdir(exist_ok=True)
    try:
        options.command(options)
    except LabError as error:
        print(f"lab: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
