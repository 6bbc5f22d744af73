"""A rollout changes several instances of one service as one. docs/host-layout.md describes its files."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Literal, NotRequired, TypedDict

    from .checks import Answer
    from .orders import Order, Secrets
    from .records import Cluster, Measurement, Record

    class Measuring(TypedDict):
        script: str
        seconds: int

    class RolloutOrder(TypedDict):
        id: str  # of the unit that runs it
        service: str
        by: NotRequired[str]
        unit: str
        bases: dict[str, str | None]  # each instance's proven release, when the plan was made
        ends_first: list[str]  # these instances make room
        batches: list[list[Order]]  # one after the other
        ends_last: list[str]  # these serve until all batches are proven, and the new ones get no request before that
        removes: list[str]  # those of the ending instances that are not kept for a rollback
        drain_timeout: int
        # Only for a split, whose instances serve only together.
        is_joint: NotRequired[bool]
        pauses: NotRequired[list[str]]  # these are drained before anything changes, on any host
        refreshes: NotRequired[list[Order]]  # they wait for the router, which sends the key to the engines
        peers: NotRequired[Cluster]  # the hosts that change together. The first decides.
        measure: NotRequired[Measuring]  # the releases are measured, and never kept
        trial: str

    class Earlier(TypedDict):
        """An instance before the rollout."""

        proven: Record | None
        previous: str | None
        unit: str
        was_enabled: bool

    class Rollout(RolloutOrder):
        format: int
        phase: Literal["trying", "finishing", "undoing"]
        earlier: dict[str, Earlier]
        begun: list[str]  # the instances that have got their order
        failure: str
        answers: list[Answer]
        measured: Measurement | None

    class PeerState(TypedDict):
        """What the hosts of a rollout tell each other."""

        trial: str
        phase: str
        reached: list[str]  # of `go`, `ready` and `done`
        failure: str
        trouble: str  # what is wrong after it is done

    class RolloutSecrets(TypedDict):
        new: Secrets | None  # None for a rollback, which keeps those in use
        earlier: dict[str, dict[str, str]]  # the text of each instance's secret files

    class LastRollout(TypedDict):
        """What a rollback has to undo. It counts only while the proven releases are those in `after`."""

        trial: str
        before: dict[str, str | None]  # of the instances that it has changed
        after: dict[str, str]
