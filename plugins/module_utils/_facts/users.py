"""The user that an engine is to run as: its groups, and the files that it could not read."""

from __future__ import annotations

import glob
import os
import pwd
from typing import TYPE_CHECKING

from .._system import command
from .._system.users import as_user, expand_home

if TYPE_CHECKING:
    from .._contract.causes import Failure
    from .._contract.facts import UserFacts, UserRequest
    from .._contract.models import ModelLocation
    from .._contract.records import Account

_NODES = ("/dev/davinci*", "/dev/devmm_svm", "/dev/hisi_hdc", "/dev/ascend_manager", "/dev/user_config")
_NOT_HIDDEN = ["-name", ".?*", "-prune", "-o"]  # the hubs' clients keep private notes in hidden files
_MOST_NAMED = 3


def read(request: UserRequest, model: ModelLocation | Failure | None) -> UserFacts | Failure:
    name = request["name"]
    try:
        entry = pwd.getpwuid(int(name)) if name.isdigit() else pwd.getpwnam(name)
    except (KeyError, OverflowError):
        return {
            "error": f"vllm_user is {name}, and the host has no such user. Create it with `useradd {name}`.",
            "cause": "bad_input",
        }
    nodes = [path for pattern in _NODES for path in sorted(glob.glob(pattern))]
    groups = {*os.getgrouplist(entry.pw_name, entry.pw_gid), *({os.stat(each).st_gid for each in nodes} - {0})}
    account: Account = {"name": entry.pw_name, "uid": entry.pw_uid, "gid": entry.pw_gid, "groups": sorted(groups)}
    if os.geteuid():  # only root can try it as another user, so a plan without root does not
        return {"account": account, "unreadable": {}}
    if not command.which("setpriv"):
        return {"error": "vllm_user needs the program setpriv. Install the package util-linux.", "cause": "not_found"}
    unreadable = {"/dev": _failing(account, "/", [*nodes, "-maxdepth", "0", "!", "-writable"])} if nodes else {}
    for folder in model["folders"] if model and "error" not in model else []:
        start = "." if request["is_in_container"] else folder
        unreadable[folder] = _failing(
            account, folder, [start, "-mindepth", "1", "-maxdepth", "2", *_NOT_HIDDEN, "!", "-readable"]
        )
    if request["python_env"]:
        prefix = expand_home(request["python_env"])
        unreadable[prefix] = _failing(account, "/", [f"{prefix}/bin/vllm", f"{prefix}/bin/python3", "!", "-executable"])
    return {"account": account, "unreadable": {folder: found for folder, found in unreadable.items() if found}}


def _failing(account: Account, folder: str, search: list[str]) -> list[str]:
    """Return what `find` lists as that user. Really trying it also takes ACLs and network file systems into account."""
    found = command.run(
        ["sh", "-c", 'cd "$0" && exec "$@"', folder, *as_user(account), "find", "-L", *search, "-print"]
    )
    names = [os.path.basename(each) for each in found.stdout.splitlines()]
    return sorted(names)[:_MOST_NAMED] or (
        ["the folder itself, or one above it"] if "Permission denied" in found.stderr else []
    )
