"""Send files to a host. What has arrived whole is not sent again."""

from __future__ import annotations

import os

from ..._plan.bundle import Bundle
from ..._plan.digest import digest
from ..common.workflow import Workflow


def send_bundled(workflow: Workflow, bundle: Bundle, part: str) -> str:
    """Send a file or a flat folder of the bundle, and return the folder on the host that has it."""
    return send(workflow, part, [bundle.path(name) for name in bundle.verify(part)], " from the bundle")


def send(workflow: Workflow, part: str, files: list[str], origin: str = "") -> str:
    paths = {os.path.basename(path): path for path in files}
    sizes = {name: os.path.getsize(path) for name, path in paths.items()}
    opened = workflow.call("_exchange", name=digest(part), expected=sizes)
    due = [name for name in sizes if opened["sizes"].get(name) != sizes[name]]
    workflow.say(f"{workflow.host}: sending {part}{origin} ({sum(map(sizes.__getitem__, due)) / 2**30:.2f} GiB)")
    for name in due:
        workflow.task.put(paths[name], f"{opened['folder']}/{name}")
    return opened["folder"]


def discard(workflow: Workflow, part: str) -> None:
    workflow.call("_exchange", name=digest(part))
