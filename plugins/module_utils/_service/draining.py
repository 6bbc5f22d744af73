"""Let an engine finish its requests before it is replaced. npuops_guard.py turns new ones away meanwhile."""

from __future__ import annotations

import contextlib
import ipaddress
import json
import time

from .._errors import AscendError
from .._files import remove_file, write_atomically
from .engine import client_for, metrics_of
from .launcher import Launcher
from .store import Record, Service
from .watchdog import requests_in_hand

# Long enough to have asked each of several API servers.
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


def _is_busy(service: Service, record: Record) -> bool:
    """The middleware sees requests that the engine has not counted yet, but only those of one API server."""
    try:
        status, text = client_for(service, record).request("/npuops/in-flight", timeout=5)
    except AscendError:
        return True  # an overloaded server is slow to answer
    return bool(status == 200 and json.loads(text).get("in_flight")) or bool(
        requests_in_hand(metrics_of(service, record) or "")
    )


def drain(launcher: Launcher, record: Record, limit: float) -> None:
    if not limit or not _can_drain(record):
        return
    set_closed(launcher.service, True)
    began = busy_at = time.monotonic()
    while time.monotonic() < min(busy_at + _QUIET_SECONDS, began + limit) and not launcher.wait(0.1):
        if _is_busy(launcher.service, record):
            busy_at = time.monotonic()
            launcher.report(detail="waiting for the running requests to end (vllm_drain_timeout)")
