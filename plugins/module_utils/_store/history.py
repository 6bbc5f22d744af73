"""Keep a service's history on its host. Failing to write it never fails a change."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Iterator

from .._system.files import make_directory, read_text, remove_file, write_atomically
from .._system.text import redact, shorten

if TYPE_CHECKING:
    from .._contract.history import Event

MOST_EVENTS = 500
UNFINISHED = "unfinished"
_COMPARED = ("instance", "what", "by", "outcome", "release")


@dataclass(frozen=True)
class History:
    folder: str
    service: str

    @property
    def _path(self) -> str:
        return os.path.join(self.folder, f"{self.service}.jsonl")

    def read(self) -> list[Event]:
        events: list[Event] = []
        for line in read_text(self._path).splitlines():
            with contextlib.suppress(ValueError):  # a damaged line costs only itself
                events.append(json.loads(line))
        return [each for each in events if isinstance(each, dict)]

    @contextlib.contextmanager
    def _editing(self) -> Iterator[list[Event]]:
        make_directory(self.folder, 0o700)
        folder = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            events = self.read()
            yield events
            write_atomically(self._path, "".join(json.dumps(each) + "\n" for each in events[-MOST_EVENTS:]), 0o600)
        finally:
            os.close(folder)

    def add(self, event: Event) -> None:
        """Add an event. A loop of crashes takes one line for each instance, so that it pushes no deploy out."""
        event = {
            **event,
            "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "detail": _brief(event.get("detail", "")),
        }
        with contextlib.suppress(OSError), self._editing() as events:
            last = next((each for each in reversed(events) if each.get("instance") == event["instance"]), None)
            if last and event["what"] == "restart" and all(last.get(key) == event.get(key) for key in _COMPARED):
                events.remove(last)
                event["count"] = last.get("count", 1) + 1
            events.append(event)

    def end_trial(self, instance_id: str, trial_id: str, outcome: str, detail: str) -> None:
        with contextlib.suppress(OSError), self._editing() as events:
            for event in (
                each for each in events if (each.get("instance"), each.get("trial")) == (instance_id, trial_id)
            ):
                event.update({"outcome": outcome, "detail": _brief(detail)})

    def delete(self) -> None:
        remove_file(self._path)
        with contextlib.suppress(OSError):
            os.rmdir(self.folder)


def _brief(text: str) -> str:
    """Keep what went wrong, its cause, and what followed. Quoted lines of the log are left out."""
    lines = [
        line for line in text.splitlines() if not line.startswith(("  |", "Log:", "Fix:", "The log's", "The whole log"))
    ]
    return shorten(redact(" ".join(lines)), 400)
