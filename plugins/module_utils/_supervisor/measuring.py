"""Measure a release that was started for that alone."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._contract.errors import AscendError
from .._store.store import Instance
from .._system import command
from .._system.text import redact, shorten
from .launcher import Launcher

if TYPE_CHECKING:
    from .._contract.records import Measurement, Record

SCRIPT = "measure.sh"


def run(launcher: Launcher, record: Record, seconds: int) -> Measurement:
    instance = launcher.instance
    instance.set_draining(False)  # it has a port of its own, which no client knows
    launcher.report({"detail": "measuring"})
    try:
        results = results_of(instance, [instance.path("releases", record["id"], SCRIPT)], seconds)
    finally:
        if launcher.wait(0):
            raise AscendError(launcher.describe_failure("The engine died under load."), "bench")
    return {"mode": record["modes"][0], "results": results}


def results_of(instance: Instance, script: list[str], seconds: int) -> list[str]:
    """Run the benchmark beside the instance. `script` are the arguments for bash."""
    finished = command.run(["bash", *script], seconds)
    if not finished.ok:
        said = shorten(redact(finished.output[-1500:], instance.secret_files.values()), 1500)
        raise AscendError(f"`vllm bench serve` failed: {said}", "bench")
    return [line[len("result: ") :] for line in finished.stdout.splitlines() if line.startswith("result: ")]
