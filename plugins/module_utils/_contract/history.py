"""What has happened to a service. docs/host-layout.md describes the file."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import TypedDict

    class Event(TypedDict, total=False):
        time: str  # in UTC
        instance: str
        what: str  # such as deploy, rollback, fallback or restart
        by: str  # a person, or the part of the host that has acted
        outcome: str
        release: str
        changes: str
        detail: str
        trial: str
        count: int  # how often it has happened in a row; `time` is that of the last
