"""What the controller asks of a host before it plans, and what it learns."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Literal, NotRequired, TypedDict, final

    from .causes import Failure
    from .clusters import NodeFacts
    from .docker_objects import ContainerDetails, ContainerSummary, ImageDetails
    from .models import ModelFiles, ModelLocation, Origin
    from .npus import BusyCard, Npus
    from .records import Account, Checkout, Claim, ModelRecord, Record, Status
    from .rollouts import LastRollout

    class Place(TypedDict):
        supervisor: str
        home: str

    class StoreLocation(Place):
        run: str

    class ModelRequest(TypedDict):
        wanted: str
        origin: Origin | None

    class ContainerRequest(ModelRequest):
        container: str
        python_env: str | None

    class UserRequest(TypedDict):
        name: str
        is_in_container: bool  # which mounts the model's folder, so the folders above that do not matter
        python_env: str | None

    @final
    class UserFacts(TypedDict):
        account: Account
        unreadable: dict[str, list[str]]  # by folder, some of the files that the user cannot read

    class FactsRequest(TypedDict):
        npu_smi: str | None
        salt: str
        data_home: str | None
        users: dict[str, UserRequest]  # by service
        instances: list[str]
        models: dict[str, ModelRequest]  # by service
        existing_containers: dict[str, ContainerRequest]  # by service
        python_envs: list[str]
        builds: bool
        python_bases: list[str]
        model_paths: list[str]
        paths: list[str]
        driver_paths: list[str]
        images: list[str]
        custom_images: list[str]
        may_pull: bool

    class InsideRequest(ModelRequest):
        python_env: str | None
        deployed: ModelRecord | None
        model_paths: list[str]
        paths: list[str]
        driver_paths: list[str]

    class SystemFacts(TypedDict):
        architecture: str
        os: str
        os_name: str
        kernel: str
        python: str
        python_version: list[int]
        glibc: str
        has_nginx: bool
        root: bool
        systemd: bool
        cpus: str
        driver_dir: str
        listening: list[int]
        free_bytes: int

    class DockerFacts(TypedDict):
        failure: Failure | None
        images: dict[str, ImageDetails]
        free_bytes: int | None  # read only if an image may have to be pulled
        shares_disk_with_home: bool

    class PathFacts(TypedDict):
        path: str
        weights_bytes: int
        link_targets: list[str]

    class Cann(TypedDict):
        """The scripts that set CANN's variables."""

        toolkit: str | None
        atb: str | None

    @final
    class PythonEnvFacts(Cann):
        prefix: str
        python: str | None
        packages: dict[str, str]
        has_command: bool
        libraries: list[str]
        compiler: str | None
        custom_operators: list[str]
        git: dict[str, Checkout]

    class PythonBase(TypedDict):
        kind: Literal["conda", "venv"]
        path: str
        python: NotRequired[str]
        has_pip: NotRequired[bool]

    class Toolchain(Cann):
        named: dict[str, PythonBase | None]
        found: list[PythonBase]
        programs: list[str]

    @final
    class InsideFacts(TypedDict):
        """What a service sees inside somebody's container."""

        container: NotRequired[ContainerDetails]
        model: ModelLocation | Failure
        readings: dict[str, ModelFiles]
        environment: PythonEnvFacts | Failure
        paths: dict[str, PathFacts | None]
        driver_paths: list[str]
        listening: list[int]

    class InstanceFacts(TypedDict):
        exists: bool
        proven: Record | None
        previous: Record | None
        on_trial: bool
        last_rollout: LastRollout | None
        status: Status
        files: dict[str, str]
        unit: str
        unit_path: str
        drop_ins: list[str]  # as `systemctl edit` makes them
        data_home: str | None  # where its caches and logs are, if not in its own folder
        unit_is_foreign: bool
        enabled: bool
        supervisor: str | None  # the checksum of its archive
        guarded: bool
        damaged: list[str]  # the paths of such files
        secret_digests: NotRequired[dict[str, str]]  # the controller replaces these with the next key
        changed_secrets: NotRequired[list[str]]

    class HostFacts(TypedDict):
        """All that the three public modules do not read."""

        store: StoreLocation
        system: SystemFacts
        npu_smi: str | None  # the full path of vllm_npu_smi
        docker: DockerFacts
        python_envs: dict[str, PythonEnvFacts | Failure]
        toolchain: Toolchain | None
        inside: dict[str, InsideFacts | Failure]
        models: dict[str, ModelLocation | Failure]
        paths: dict[str, PathFacts | None]
        driver_paths: list[str]
        instances: dict[str, InstanceFacts]
        claims: dict[str, Claim]
        data_home: str | None
        users: dict[str, UserFacts | Failure]  # by service
        routers: list[str]  # the versions of vllm-router that it has
        routes: dict[str, str]  # of the gateway on this host: the instance for each port

    class ModelInfo(TypedDict):
        """What a plan takes from the result of model_quant_detect."""

        models: list[ModelFiles]

    class CardInfo(TypedDict, total=False):
        """What a plan takes from the result of npu_card_free. A host without NPUs has only a part of it."""

        busy: list[BusyCard]
        containers: list[ContainerSummary]
        docker_failure: Failure | None

    class Facts(HostFacts):
        """All that a plan is made from."""

        host: str  # its name in the inventory
        nodes: dict[str, NodeFacts]  # of its cluster, the head's first. It is empty on a host that serves alone.
        npus: Npus  # from npu_info. It has no devices if that failed.
        npu_failure: Failure | None
        readings: dict[str, ModelFiles]  # from model_quant_detect, by folder
        busy: list[BusyCard]  # from npu_card_free, like the next two
        containers: list[ContainerSummary]
        hides_processes: bool  # no process on a claimed card can be told from its instance's own
