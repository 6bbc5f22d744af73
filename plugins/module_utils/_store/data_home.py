"""Keep what is large on another disk, under vllm_home.

Each such folder becomes a link, so that every path in a release stays true. Records and claims never move.
"""

from __future__ import annotations

import contextlib
import os
import shutil
from typing import TYPE_CHECKING

from .._contract.errors import AscendError
from .._system import command
from .._system.files import list_directory, make_directory, read_text, remove_file, write_atomically
from .._system.users import expand_home

if TYPE_CHECKING:
    from .store import Instance, Store

_OF_AN_INSTANCE = ("cache", "logs")
_SHARED = ("envs", "builds", "exchange", "routers")
_WANTED = "data-home"
_SECONDS_TO_COPY = 24 * 3600


def of(instance: Instance) -> str | None:
    """Return the vllm_home that has the instance's large folders, if they are not in its own."""
    links = [instance.path(name) for name in _OF_AN_INSTANCE]
    homes = {os.readlink(link).rsplit("/", 3)[0] if os.path.islink(link) else None for link in links}
    return homes.pop() if len(homes) == 1 else "(being moved)"


def _mark_of(folder: str) -> str:
    return os.path.join(os.path.dirname(folder), f".{os.path.basename(folder)}.npuops")


def require_usable(store: Store, home: str, instance_id: str | None = None) -> None:
    """Refuse a vllm_home in which somebody else has a folder of a name that we need."""
    names = [*_SHARED, *(os.path.join("services", instance_id, each) for each in _OF_AN_INSTANCE if instance_id)]
    for folder in (os.path.join(home, name) for name in names if home != store.home):
        if list_directory(folder) and not os.path.exists(_mark_of(folder)):
            raise AscendError(
                f"{folder} exists and is not this collection's. Set vllm_home to a folder of its own.", "not_yours"
            )


def ask_for(instance: Instance, home: str | None) -> None:
    """Note where the instance's large folders belong. Those that exist move when its engine next starts."""
    if home:
        require_usable(instance.store, home, instance.id)
        write_atomically(instance.path(_WANTED), home)
        for name in (each for each in _OF_AN_INSTANCE if not os.path.lexists(instance.path(each))):
            _move(instance.path(name), os.path.join(home, "services", instance.id, name), 0o700)


def give_up(instance: Instance) -> None:
    remove_file(instance.path(_WANTED))


def prepare_shared(store: Store, home: str | None) -> None:
    """Put the shared folders under `home`, unless another service has put them under its own."""
    if home:
        home = os.path.abspath(expand_home(home))
        require_usable(store, home)
        make_directory(store.home)
        for name in (each for each in _SHARED if not os.path.islink(os.path.join(store.home, each))):
            _move(os.path.join(store.home, name), os.path.join(home, name), 0o755)


def settle(instance: Instance) -> None:
    """Move the folders of an instance whose engine is not running. It goes on where an earlier move was cut off."""
    home, before, store = read_text(instance.path(_WANTED)), of(instance), instance.store
    if not home:
        return
    for name in _SHARED:
        link = os.path.join(store.home, name)
        if not os.path.islink(link) or os.path.dirname(os.readlink(link)) == before:
            _move(link, os.path.join(home, name), 0o755, may_be_absent=True)
    for name in _OF_AN_INSTANCE:
        _move(instance.path(name), os.path.join(home, "services", instance.id, name), 0o700)


def _move(link: str, target: str, mode: int, may_be_absent: bool = False) -> None:
    """Have `link` lead to `target`, with all that it has now. The old files go only after the new ones are in use."""
    aside = f"{link}.old"
    if os.path.lexists(aside) and not os.path.lexists(link):
        os.rename(aside, link)
    is_there = (os.readlink(link) if os.path.islink(link) else link) == target
    if not is_there and (os.path.lexists(link) or not may_be_absent):
        copy = f"{link}.new" if target == link else target
        make_directory(os.path.dirname(copy))
        if target != link:
            write_atomically(_mark_of(target), "")
        shutil.rmtree(copy, ignore_errors=True)
        make_directory(copy, mode)
        if os.path.lexists(link):
            _copy(link, copy)
            os.rename(link, aside)
        (os.rename if target == link else os.symlink)(copy, link)
    if os.path.lexists(aside):
        delete(aside)


def _copy(source: str, target: str) -> None:
    copied = command.run(["cp", "-a", f"{source}/.", target], _SECONDS_TO_COPY)
    if not (copied.ok and command.run(["sync", "-f", target], _SECONDS_TO_COPY).ok):
        shutil.rmtree(target, ignore_errors=True)
        raise AscendError(
            f"{source} could not be moved to {target}, and stays where it is: {copied.output[:300]}", "disk"
        )


def delete(path: str) -> None:
    """Delete a file or a folder, and for a link also the folder that we have made for it."""
    if os.path.islink(path) and os.path.exists(_mark_of(os.readlink(path))):
        target = os.readlink(path)
        shutil.rmtree(target, ignore_errors=True)
        remove_file(_mark_of(target))
        with contextlib.suppress(OSError):
            if os.path.basename(target) in _OF_AN_INSTANCE:
                os.rmdir(os.path.dirname(target))
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        remove_file(path)
