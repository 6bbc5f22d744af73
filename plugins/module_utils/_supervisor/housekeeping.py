"""Keep a service's logs, releases and caches within bounds."""

from __future__ import annotations

import contextlib
import datetime
import os
import shutil

from .._contract.errors import AscendError
from .._store.store import Instance
from .._system.files import list_directory, make_directory, remove_file, write_atomically
from .runtimes import drop_unused_tags

FAILED_LOGS_KEPT = 10
CANN_LOG_BYTES = 2**30
COMPILE_CACHE_BYTES = 20 * 2**30
_COMPILE_CACHES = ("vllm/torch_compile_cache", "vllm/torch_compile_cache/torch_aot_compile", "triton")


def keep_failed_log(instance: Instance, lines: list[str]) -> str | None:
    """Save the log of a failure, and return its path.

    If the disk is full it goes to the run folder, which is in memory.
    """
    name = f"failed-{datetime.datetime.now():%Y%m%d-%H%M%S-%f}"[:-3] + ".log"
    for folder in (instance.path("logs"), instance.run):
        with contextlib.suppress(OSError):
            make_directory(folder, 0o700)
            write_atomically(os.path.join(folder, name), "\n".join(lines) + "\n", 0o600)
            for old in [each for each in list_directory(folder) if each.startswith("failed-")][:-FAILED_LOGS_KEPT]:
                remove_file(os.path.join(folder, old))
            return os.path.join(folder, name)
    return None


def tidy(instance: Instance, also_kept: str | None = None) -> None:
    with contextlib.suppress(OSError, AscendError):
        with instance.store.lock():
            trial = instance.live_trial()
            kept = {*map(instance.linked_release, ("proven", "previous")), trial["record"]["id"] if trial else None}
            for rollout in filter(None, (each.rollout() for each in instance.store.instances())):
                kept |= {each["previous"] for each in rollout["earlier"].values()}  # should it be undone
                kept |= set(rollout["bases"].values())
            for release_id in set(list_directory(instance.path("releases"))) - kept - {also_kept}:
                shutil.rmtree(instance.path("releases", release_id))
            drop_unused_tags(instance.store)
        trim(_files_under(instance.path("logs", "cann")), CANN_LOG_BYTES)
        caches = [instance.path("cache", each) for each in _COMPILE_CACHES]
        # The engine can write here, so a link in place of a folder must not lead the trimming elsewhere.
        inside = os.path.realpath(instance.path("cache")) + os.sep
        caches = [each for each in caches if os.path.realpath(each).startswith(inside)]
        entries = [os.path.join(cache, name) for cache in caches for name in list_directory(cache)]
        trim([entry for entry in entries if entry not in caches], COMPILE_CACHE_BYTES)


def _files_under(folder: str) -> list[str]:
    return [os.path.join(parent, name) for parent, _folders, names in os.walk(folder) for name in names]


def trim(entries: list[str], limit: int) -> None:
    """Delete the oldest files or folders until the rest fit in `limit` bytes."""
    total = 0
    for entry in sorted(entries, key=lambda path: os.lstat(path).st_mtime, reverse=True):
        is_folder = os.path.isdir(entry) and not os.path.islink(entry)
        total += sum(os.lstat(path).st_size for path in (_files_under(entry) if is_folder else [entry]))
        if total > limit:
            (shutil.rmtree if is_folder else remove_file)(entry)
