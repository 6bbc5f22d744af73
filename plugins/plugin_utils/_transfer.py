"""Send files of a bundle to a host. What has arrived whole is not sent again."""

from __future__ import annotations

import os

from ._action import Action
from ._planner.bundle import Bundle
from ._planner.release import digest


def send_bundled(action: Action, bundle: Bundle, part: str) -> str:
    """`part` is a file or a flat folder of the bundle. Returns the folder on the host that has it."""
    paths = {os.path.basename(name): bundle.path(name) for name in bundle.verify(part)}
    sizes = {name: os.path.getsize(path) for name, path in paths.items()}
    opened = action.call("_exchange", name=digest(part), expected=sizes)
    due = [name for name in sizes if opened["sizes"].get(name) != sizes[name]]
    action.say(f"{action.host}: sending {part} from the bundle ({sum(map(sizes.__getitem__, due)) / 2**30:.2f} GiB)")
    for name in due:
        action.put(paths[name], f"{opened['folder']}/{name}")
    return opened["folder"]


def discard(action: Action, part: str) -> None:
    action.call("_exchange", name=digest(part))
