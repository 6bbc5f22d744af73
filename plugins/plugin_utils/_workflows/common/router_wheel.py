"""Get the pinned wheel of vllm-router onto the controller, so that no host needs pip or an index for it."""

from __future__ import annotations

import os
import subprocess
import sys

from ....module_utils._contract.errors import AscendError
from ....module_utils._system.text import redact, shorten
from ..._catalog.catalog import table
from ..._plan.bundle import checksum
from ..._plan.render.router import wheel_name
from ..._plan.runtimes import packages
from ..._settings.settings import ServiceSettings


def part_for(cpu: str) -> str:
    """Return its place in a bundle."""
    return f"router/{wheel_name(cpu)}"


def download(service: ServiceSettings, cpu: str, folder: str) -> str:
    """Return the wheel's path in `folder`."""
    router, path = table("split")["router"], os.path.join(folder, wheel_name(cpu))
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", f"--dest={folder}"]
    command += [f"--platform=manylinux_2_28_{cpu}", f"vllm-router=={router['version']}"]
    environment = {**os.environ, **packages.secret_variables(service)}
    done = subprocess.run(
        command, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=environment, check=False
    )
    if done.returncode or not os.path.exists(path):
        said = shorten(redact(done.stderr, service.secrets)[-400:], 400)
        advice = "The controller needs pip, and an index: set vllm_pip_indexes, or bring the router in vllm_bundle."
        raise AscendError(f"vllm-router could not be downloaded: {said}\n{advice}", "fetch")
    if checksum(path) != router["wheels"][cpu]:
        os.remove(path)
        raise AscendError(f"{wheel_name(cpu)} does not match its pinned checksum. Check vllm_pip_indexes.", "corrupt")
    return path
