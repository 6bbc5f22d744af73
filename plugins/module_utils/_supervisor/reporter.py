"""The status that a unit's process keeps for controllers to read."""

from __future__ import annotations

import contextlib
import os
from typing import TYPE_CHECKING

from .._store.store import Instance
from .._system import processes
from .log import log_line

if TYPE_CHECKING:
    from .._contract.records import Status


class Reporter:
    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self._status: Status = {"pid": os.getpid(), "started": processes.start_time(os.getpid()), "events": []}

    def report(self, changes: Status) -> None:
        status: Status = {**self._status, **changes}
        if status != self._status:
            self._status = status
            with contextlib.suppress(OSError):
                self.instance.save_status(status)

    def announce(self, event: str) -> None:
        """Report an event that a controller shows at once, without waiting for the outcome."""
        log_line(event)
        self.report({"events": [*self._status["events"][-19:], event]})
