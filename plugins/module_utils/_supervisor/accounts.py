"""Give the user that an engine runs as the files that it reads and writes."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from .._store.store import Instance
from .._system.files import list_directory

if TYPE_CHECKING:
    from .._contract.records import Account


def hand_over(instance: Instance, account: Account | None) -> None:
    """Do that before each start, since a rollback may change the user too.

    The folders that the supervisor writes to stay root's, so that the user can put no link in them.
    """
    cache, secrets = instance.path("cache", ""), instance.path("secrets")
    if instance.store.supervisor != "systemd" or not (account or os.stat(cache).st_uid != os.geteuid()):
        return
    uid, gid = (account["uid"], account["gid"]) if account else (0, 0)
    for folder in (secrets, instance.path("logs")):
        os.chmod(folder, 0o711 if account else 0o700)
    for name in list_directory(secrets):
        os.chown(os.path.join(secrets, name), uid, gid, follow_symlinks=False)
    for top in (each for each in (instance.path("logs", "cann", ""), cache) if os.stat(each).st_uid != uid):
        for _parent, folders, files, descriptor in os.fwalk(top):
            for name in (*folders, *files):
                os.chown(name, uid, gid, dir_fd=descriptor, follow_symlinks=False)
        os.chown(top, uid, gid)
