"""Let an engine finish its requests before it is replaced. npuops_guard.py turns new ones away meanwhile."""

from __future__ import annotations

import contextlib
import ipaddress
import time

from .._files import remove_file, write_atomically
from .engine import metrics_of
from .launcher import Launcher
from .store import Record, Service
from .watchdog import requests_in_hand

# A request that was let in just before is not counted until the engine has it.
_QUIET_SECONDS = 1


def set_closed(service: Service, closed: bool) -> None:
    with contextlib.suppress(OSError):  # a full disk must not hold up a rollback
        if closed:
            write_atomically(service.path("secrets", "draining"), "")
        else:
            remove_file(service.path("secrets", "draining"))


def _can_drain(record: Record) -> bool:
    """Whether it has the middleware, and that sees the host's own folder."""
    has_guard = record["guarded"] or not ipaddress.ip_address(record["listen"]).is_loopback
    return has_guard and record["runtime"]["kind"] != "existing_container"


def drain(launcher: Launcher, record: Record, limit: float) -> None:
    if not limit or not _can_drain(record):
        return
    set_closed(launcher.service, True)
    began = busy_at = time.monotonic()
    while time.monotonic() - busy_at < _QUIET_SECONDS:
        metrics = metrics_of(launcher.service, record)
        if metrics is None or time.monotonic() - began > limit:
            return
        if requests_in_hand(metrics):
            busy_at = time.monotonic()
            launcher.report(detail="waiting for the running requests to end (vllm_drain_timeout)")
        time.sleep(0.1)
