"""What a host stores for each instance. docs/host-layout.md describes it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Literal, NotRequired, TypedDict

    from .checks import Answer, Check
    from .docker_objects import ImageDetails

    Phase = Literal["waiting", "starting", "serving", "crashed", "stalled", "stopping"]
    Role = Literal["engine", "prefill", "decode", "router"]
    LayerName = Literal["plan", "rule", "recipe", "topology", "user"]

    class Memory(TypedDict):
        total_gib: float
        weights_gib: float
        kv_cache_gib: float
        reserve_gib: float
        kv_cache_tokens: int

    class MountPlan(TypedDict):
        source: str
        target: str
        read_only: bool

    class ContainerPlan(TypedDict):
        name: str
        devices: list[str]
        mounts: list[MountPlan]
        privileged: bool
        network: NotRequired[str]
        shm_size: NotRequired[str]
        cpus: NotRequired[str | None]

    class Location(TypedDict):
        """The image or the environment that has the engine."""

        image: str | None
        python_env: str | None

    class InstancePlan(Location):
        name: str  # of the service
        model: str
        url: str
        devices: list[int]
        argv: list[str]
        env: dict[str, str]
        container: ContainerPlan | None
        memory: Memory
        reasons: list[str]
        layers: NotRequired[dict[str, LayerName]]  # for each flag, key of a JSON flag and variable

    class ModelRecord(TypedDict):
        wanted: str | None
        exact: bool
        source: str
        path: str
        fingerprint: str | None

    class ImageRecord(ImageDetails):
        reference: str
        chosen: bool

    class Checkout(TypedDict):
        ref: str
        commit: str

    class RuntimeRecord(TypedDict, total=False):
        kind: Literal["container", "existing_container", "python"]
        container: str
        prefix: str
        packages: dict[str, str]
        git: dict[str, Checkout]
        made_for: str | None
        folder: str
        published: bool

    class Node(TypedDict):
        name: str
        address: str
        interface: str
        release: NotRequired[str]  # only in the head's record

    class Cluster(TypedDict):
        """A cluster, as one of its nodes sees it."""

        rank: int
        nodes: list[Node]
        ports: list[int]  # that of the supervisors, and that of the engines
        api_port: int
        hccl_port: int

    class SideLayout(TypedDict):
        """One instance of one side of a split."""

        tp: int
        dp: int
        local_dp: int  # the ranks on each of its hosts

    class SplitRecord(TypedDict):
        """An instance's place in a split."""

        head: str  # the host with the router
        address: str  # of its own host
        rollout_port: int
        layouts: dict[str, SideLayout]
        layout_keys: dict[str, str]  # for each side, a hash of the settings that chose its layout
        ports: dict[str, list[int]]  # the first port and the length of each range, by its use
        urls: list[str]  # of its APIs. A headless instance has that of its first node.
        is_headless: bool
        partners: NotRequired[Cluster]  # the nodes of an instance that spans several
        hosts: NotRequired[list[str]]  # only in the router's record

    class Account(TypedDict):
        """Who an engine runs as, if not as its supervisor."""

        name: str
        uid: int
        gid: int
        groups: list[int]

    class Basis(TypedDict):
        image: str | None
        driver: str | None
        weights: str | None

    class Limits(TypedDict):
        stall_timeout: int
        start_timeout: NotRequired[int]
        stop_timeout: int
        drain_timeout: int
        watchdog: int

    class GoalRecord(TypedDict):
        key: str  # a hash of the settings that chose the layout
        layout: list[int]  # the tensor-parallel and the data-parallel size

    class SpeedRecord(TypedDict):
        """The speed settings of a release, and what the host does if they fail."""

        lacks: dict[str, str]  # for each mode after the first, the settings that it does without
        suspects: dict[str, str]  # for a mode that drops only some, the pattern of the failures that call for it
        dropped_because: str | None

    class Claim(TypedDict):
        cards: list[str]
        ports: list[int]

    class Record(Claim):
        """One release of one instance."""

        format: int
        id: str  # of the release
        name: str  # the instance's id
        service: str
        role: Role
        planned_by: str
        plan: InstancePlan
        flags: dict[str, str]
        model: ModelRecord
        image: ImageRecord | None
        runtime: RuntimeRecord
        account: NotRequired[Account]
        cluster: NotRequired[Cluster]
        split: NotRequired[SplitRecord]
        basis: Basis
        spare_cards: list[str]
        sizing_key: str
        npu_smi: str | None
        requires: list[str]
        listen: str
        port: int
        guarded: bool
        served_names: list[str]
        former_names: NotRequired[list[str]]  # those of the release before, to which it still answers
        checks: list[Check]
        modes: list[str]
        eager_because: str | None
        speed: NotRequired[SpeedRecord]
        goal: NotRequired[GoalRecord]
        limits: Limits
        owner: NotRequired[str]
        deployed_by: NotRequired[str]
        deployed_at: NotRequired[str]
        trial: NotRequired[str]

    class Trial(TypedDict):
        """A release that is to be proven, and what follows from its result."""

        id: str
        record: Record
        was_running: bool
        by: NotRequired[str]  # a batch or a measurement has none, and is not in the history
        touched: NotRequired[float]
        begun: NotRequired[bool]
        new_secrets: NotRequired[bool]
        is_joint: NotRequired[bool]  # its failure is told at once, since other instances have to go back with it
        batch: NotRequired[str | None]  # the folder with the requests of a batch
        measure_seconds: NotRequired[int | None]  # the release is measured for at most so long, and is never kept

    class Measurement(TypedDict):
        mode: str  # in which the engine came up
        results: list[str]  # a line of JSON for each run of the benchmark

    class Outcome(TypedDict):
        trial: str
        ok: bool
        message: NotRequired[str]
        answers: NotRequired[list[Answer]]
        measured: NotRequired[Measurement]

    class Status(TypedDict, total=False):
        """What a supervisor last reported. It is empty if none is running."""

        pid: int
        started: int | None
        phase: Phase
        detail: str
        events: list[str]
        release: str
        mode: str
        trial: str
        logged: dict[str, float]
        follows: bool
        is_rollout: bool
        has_crashed: bool
        survivors: str
