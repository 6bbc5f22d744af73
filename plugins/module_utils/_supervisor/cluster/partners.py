"""The nodes of one prefill or decode instance. vLLM cannot take a rank back in, so they all start again if one does.

A node's heartbeat is open only while it serves. That one fact is all that the others need.
"""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Callable, Iterator

from ..dependencies import Dependencies
from .heartbeat import SILENCE_SECONDS

if TYPE_CHECKING:
    from ..._contract.records import Node, Record

_SECONDS_TO_APPEAR = 120  # the nodes do not all finish their start at the same moment


def _others(record: Record) -> list[tuple[Node, int]]:
    group = record["split"].get("partners") if "split" in record else None
    if not group:
        return []
    return [(node, group["ports"][0]) for rank, node in enumerate(group["nodes"]) if rank != group["rank"]]


def obstacle(record: Record, uses: Dependencies) -> str | None:
    """A node that still serves belongs to an earlier start, and has to notice first that this one has gone."""
    serving = [node["name"] for node, port in _others(record) if uses.is_listening(node["address"], port)]
    return f"Its ranks on {serving[0]} have to start again too." if serving else None


@contextlib.contextmanager
def watching(record: Record, uses: Dependencies) -> Iterator[Callable[[], str | None]]:
    """Say that this node serves. Yield a function that returns why it has to start again."""
    if not _others(record):
        yield lambda: None
        return
    deadlines = {node["name"]: uses.clock.now() + _SECONDS_TO_APPEAR for node, _port in _others(record)}

    def fault() -> str | None:
        for node, port in _others(record):
            if uses.is_listening(node["address"], port):
                deadlines[node["name"]] = uses.clock.now() + SILENCE_SECONDS
            elif uses.clock.now() > deadlines[node["name"]]:
                return f"Node {node['name']}: its ranks of this instance no longer serve"
        return None

    with contextlib.closing(uses.open_heartbeat(record["split"]["partners"], lambda: {"ready": True})):
        yield fault
