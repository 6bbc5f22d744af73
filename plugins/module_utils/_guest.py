"""Look around inside somebody's container, with its own Python and as its own user."""

from __future__ import annotations

import json
import os
from typing import Any

from . import _docker
from ._errors import AscendError
from ._model.search import expand_home
from ._text import listing, shorten

_ENTER = """
import base64, json, sys, tempfile
request = json.load(sys.stdin)
with tempfile.NamedTemporaryFile(suffix=".zip") as archive:
    archive.write(base64.b64decode(request.pop("archive")))
    archive.flush()
    sys.path.insert(0, archive.name)
    from npuops._survey import from_inside
    print(json.dumps(from_inside(request)))
"""


def look(wish: dict[str, Any], shared: dict[str, Any], archive: str) -> dict[str, Any]:
    """`archive` is this code as the supervisor has it, in base64; `shared` is what all services ask for."""
    name = wish["container"]
    running = sorted(each["name"] for each in _docker.containers() if each["running"] and not each["service"])
    container = _docker.surroundings(name)
    if not container or container["name"] != name or name not in running:
        state = f"Start it with `docker start {name}`" if container else "Set vllm_container_name to one that is"
        raise AscendError(f"No container {name} is running. {state}. Running: {listing(running) or 'none'}.", "absent")
    wish = {**wish, "origin": _origin_inside(wish["origin"], container["shared_folders"])}
    request = json.dumps({**shared, **wish, "archive": archive}).encode()
    python = f"{wish['python_env']}/bin/python3" if (wish["python_env"] or "").startswith("/") else "python3"
    python = wish["python_env"] if "/bin/python" in (wish["python_env"] or "") else python
    finished = _docker.docker("exec", "-i", name, python, "-I", "-c", _ENTER, timeout=90, given=request)
    if not finished.ok:
        raise AscendError(
            f"{python} does not run in the container {name}: {shorten(finished.output[-300:], 300)}. "
            "Set vllm_python_env to the full path of its environment with vLLM.",
            "not_found",
        )
    return {**json.loads(finished.stdout.splitlines()[-1]), "container": container}


def _origin_inside(origin: dict[str, Any] | None, shared_folders: list[str]) -> dict[str, Any] | None:
    """The host fetches weights, so that helps only in a folder that the container has at the same path."""
    destination = os.path.abspath(expand_home(origin["destination"])) if origin else ""
    is_shared = any(destination.startswith(folder.rstrip("/") + "/") for folder in shared_folders)
    return {**origin, "destination": destination} if origin and is_shared else None
