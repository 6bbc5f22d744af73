"""All that the supervisor uses outside its own files. Tests give it others, and inject faults through them."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Callable

from .._store.store import Instance
from .._store.units import Unit, unit_of
from .._system import ports
from .._system.clock import Clock
from .._system.http import Client
from . import housekeeping, preflight
from .cluster.heartbeat import Heartbeat
from .engine import Engine, client_for
from .runtimes import Runtime, runtime_of
from .signals import Signals

if TYPE_CHECKING:
    from .._contract.clusters import HeadState, WorkerState
    from .._contract.records import Cluster, Record


@dataclass(frozen=True)
class Dependencies:
    clock: Clock
    signals: Signals
    unit: Unit
    check_host: Callable[[Record], dict[str, str]]  # see preflight.check
    find_survivors: Callable[[Record], str | None]
    runtime_of: Callable[[Record], Runtime]
    start_engine: Callable[[Record, str, dict[str, str]], Engine]
    client_for: Callable[[Record], Client]
    open_heartbeat: Callable[[Cluster, Callable[[], HeadState | WorkerState]], Heartbeat]
    is_listening: Callable[[str, int], bool]
    tidy: Callable[[str | None], None]

    @classmethod
    def real(cls, instance: Instance) -> Dependencies:
        return cls(
            clock=instance.store.clock,
            signals=Signals(),
            unit=unit_of(instance),
            check_host=preflight.check,
            find_survivors=preflight.survivors,
            runtime_of=functools.partial(runtime_of, instance),
            start_engine=functools.partial(Engine, instance),
            client_for=functools.partial(client_for, instance),
            open_heartbeat=Heartbeat,
            is_listening=ports.is_listening,
            tidy=functools.partial(housekeeping.tidy, instance),
        )
