"""A working container with no service. It holds people's work, so it is never recreated."""

from __future__ import annotations

from typing import Any

from . import _docker
from ._errors import AscendError
from ._npu import inventory, occupancy
from ._npu.availability import with_claims
from ._service.store import Store
from ._text import shorten


def carry_out(order: dict[str, Any]) -> dict[str, Any]:
    name, operation = order["name"], order["operation"]
    if operation == "create":
        _create(order)
    elif not (_docker.container(name) or {}).get("shell"):
        raise AscendError(f"The container {name} has changed meanwhile. Try again.", "stale")
    _run(*{"create": ["start"], "start": ["start"], "stop": ["stop"], "remove": ["rm", "--force"]}[operation], name)
    if operation == "remove":
        with Store().lock():
            Store().remove_if_empty()
    return {"changed": True}


def _create(order: dict[str, Any]) -> None:
    """The container is the claim, from its creation until its removal by whatever means."""
    with Store().lock():
        npus = inventory.read(order["npu_smi"])
        busy = with_claims(occupancy.read(npus, _docker.containers()), npus["devices"], Store().claims())
        taken = [card for card in busy if card["index"] in order["devices"]]
        if taken:
            raise AscendError(f"{occupancy.describe_busy(taken)} Try again.", "stale")
        _run("create", *order["arguments"])


def _run(*arguments: str) -> None:
    finished = _docker.docker(*arguments, timeout=120)
    if not finished.ok:
        raise AscendError(f"`docker {arguments[0]}` failed: {shorten(finished.output, 400)}", "docker")
