"""The user who logged in, and the one that an engine runs as."""

from __future__ import annotations

import os
import pwd
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .._contract.records import Account


def login_user() -> pwd.struct_passwd:
    """Return the user who logged in, also under sudo to root."""
    return pwd.getpwuid(int(os.environ.get("SUDO_UID", 0)) if os.geteuid() == 0 else os.geteuid())


def expand_home(path: str) -> str:
    if os.geteuid() == 0 and (path == "~" or path.startswith("~/")):
        return login_user().pw_dir + path[1:]
    return os.path.expanduser(path)


def as_user(account: Account) -> list[str]:
    """Return the words that run a command as that user, with the environment as it is."""
    groups = ",".join(map(str, account["groups"]))
    return ["setpriv", f"--reuid={account['uid']}", f"--regid={account['gid']}", f"--groups={groups}", "--"]
