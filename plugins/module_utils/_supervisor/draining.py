"""Let an engine finish its requests before it ends. Its middleware, or the gateway, turns new ones away meanwhile."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Callable

from .._contract.errors import AscendError
from .._store.records import has_guard
from .._store.routes import read_routes
from .._store.store import Instance, Store
from .._system.http import Client
from .._system.ports import has_connections
from .engine import client_for, metrics_of
from .watchdog import open_requests

if TYPE_CHECKING:
    from .._contract.records import Record

STAGE = "waiting for the running requests to end (vllm_drain_timeout)"
# Long enough to have asked each of several API servers.
_QUIET_SECONDS = 1


def _can_drain(record: Record) -> bool:
    """Return whether anything keeps new requests away. In somebody's container, the middleware does not see us."""
    is_closed = has_guard(record) or str(record["port"]) in read_routes(Store().home)
    return is_closed and record["runtime"]["kind"] != "existing_container"


def _is_busy(client: Client, record: Record) -> bool:
    """Return whether any request is still running.

    The middleware sees requests that the engine has not counted yet, but only those of one API server.
    """
    if record["role"] == "router":
        return has_connections(record["split"]["ports"]["router"][0])  # its nginx has one for each request
    if not has_guard(record):
        return has_connections(record["port"])  # the gateway has one for each request
    try:
        status, text = client.request("/npuops/in-flight", timeout=5)
    except AscendError:
        return True  # an overloaded server is slow to answer
    return bool(status == 200 and json.loads(text).get("in_flight")) or bool(open_requests(metrics_of(client) or ""))


def drain(
    instance: Instance,
    record: Record,
    limit: float,
    ends_within: Callable[[float], object],
    on_busy: Callable[[], None],
) -> None:
    """Wait for at most `limit` seconds. `ends_within` waits so long, and says whether the engine has ended."""
    if not limit or not _can_drain(record):
        return
    clock = instance.store.clock
    instance.set_draining(True)
    began = busy_at = clock.now()
    while clock.now() < min(busy_at + _QUIET_SECONDS, began + limit) and not ends_within(0.1):
        if _is_busy(client_for(instance, record), record):
            busy_at = clock.now()
            on_busy()
