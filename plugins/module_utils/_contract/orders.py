"""What the controller tells a host to do, and how the host reports on it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Literal, NotRequired, TypedDict

    from .causes import Cause
    from .checks import Answer
    from .models import Origin
    from .npus import Holder
    from .records import Measurement, Record
    from .rollouts import RolloutOrder

    Operation = Literal["deploy", "refresh", "start", "stop", "rollback", "remove", "retire", "admit", "keep", "fetch"]

    class Diff(TypedDict):
        before: str
        after: str
        before_header: NotRequired[str]
        after_header: NotRequired[str]

    class Order(TypedDict):
        id: str  # of the instance
        operation: Operation
        service: NotRequired[str]
        by: NotRequired[str]  # who gives the order
        # Only for `deploy` and `refresh`.
        base: NotRequired[str | None]  # the release that was proven when the plan was made
        record: NotRequired[Record]
        files: NotRequired[dict[str, str]]
        unit: NotRequired[str]
        data_home: NotRequired[str | None]
        kill: NotRequired[list[Holder]]
        trial: NotRequired[str]  # the nodes of a cluster share one id
        batch: NotRequired[str]
        measure_seconds: NotRequired[int]
        takes_over: NotRequired[str]  # the id of a container that was started by hand
        # Only for the controller.
        why: NotRequired[str | None]
        drift: NotRequired[list[str]]  # how the host differs from the inventory
        rollout: NotRequired[RolloutOrder]  # that starts all instances of a split that is tuned
        replaces: NotRequired[str]  # the instance that serves until this one is proven
        diff: NotRequired[list[Diff]]
        settling: NotRequired[bool]  # the proven release is still starting
        absent_part: NotRequired[str | None]
        kind: NotRequired[str]  # of model
        advice: NotRequired[str | None]

    class Secrets(TypedDict):
        """They travel apart from the order, in an option that is never logged."""

        keys: list[str]
        removes_keys: bool  # the user has asked for that
        secret_env: dict[str, str]

    class Ticket(TypedDict, total=False):
        """The progress of one order."""

        id: str
        changed: bool
        awaits: Literal["trial", "ready", "stopped", "settled", "rollout"]
        trial: str
        done: bool
        stage: str
        events: list[str]
        warnings: list[str]
        answers: list[Answer]
        measured: Measurement
        failure: str
        cause: Cause

    class JobState(TypedDict):
        done: bool
        ok: bool
        lines: list[str]

    class Progress(TypedDict):
        done: bool
        stage: str

    class FetchOrder(TypedDict):
        service: str
        origin: Origin
        part: str | None  # the repository's folder to download. None asks for the list of files.
        not_found: str
        image: str | None
        python: str
        files: NotRequired[dict[str, int]]  # of a source on the controller

    class FetchStart(TypedDict):
        send: dict[str, str]  # where the controller has to put each file
        notes: list[str]

    class ShellOrder(TypedDict):
        name: str
        operation: str | None
        arguments: NotRequired[list[str]]
        devices: NotRequired[list[int]]
        npu_smi: NotRequired[str | None]

    class Folder(TypedDict):
        folder: str
        sizes: dict[str, int]
