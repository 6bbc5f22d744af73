"""A rollout changes several instances of one service as one. docs/host-layout.md describes its files."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Literal, TypedDict

    from .checks import Answer
    from .orders import Order, Secrets
    from .records import Record

    class RolloutOrder(TypedDict):
        id: str  # of the unit that runs it
        service: str
        unit: str
        bases: dict[str, str | None]  # each instance's proven release, when the plan was made
        ends_first: list[str]  # these instances make room
        batches: list[list[Order]]  # one after the other
        ends_last: list[str]  # these serve until all batches are proven, and the new ones get no request before that
        removes: list[str]  # those of the ending instances that are not kept for a rollback
        drain_timeout: int

    class Earlier(TypedDict):
        """An instance before the rollout."""

        proven: Record | None
        previous: str | None
        unit: str
        was_enabled: bool

    class Rollout(RolloutOrder):
        format: int
        trial: str
        phase: Literal["trying", "finishing", "undoing"]
        earlier: dict[str, Earlier]
        begun: list[str]  # the instances that have got their order
        failure: str
        answers: list[Answer]

    class RolloutSecrets(TypedDict):
        new: Secrets | None  # None for a rollback, which keeps those in use
        earlier: dict[str, dict[str, str]]  # the text of each instance's secret files

    class LastRollout(TypedDict):
        """What a rollback has to undo. It counts only while the proven releases are those in `after`."""

        before: dict[str, str | None]  # of the instances that it has changed
        after: dict[str, str]
