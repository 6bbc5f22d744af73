"""What the planner returns."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Literal, NotRequired, TypedDict

    from ...module_utils._contract.orders import FetchOrder, Order, ShellOrder
    from ...module_utils._contract.records import InstancePlan, LayerName, Location, Role
    from ...module_utils._contract.rollouts import RolloutOrder

    # What a plan is for: a whole deploy, one role alone, or one of three playbooks.
    Scope = Literal["services", "driver", "weights", "containers", "environments", "batch", "tune", "shell"]

    class Pull(TypedDict):
        service: str
        image: str
        bundled: str | None  # its file in the bundle

    class Build(TypedDict):
        service: str
        makes: Literal["image", "environment"]
        title: str
        key: str
        script: str
        bundled_wheels: NotRequired[str | None]
        router_for: NotRequired[str]  # the CPU whose wheel of vllm-router the controller has to send

    class InstanceSummary(TypedDict):
        id: str
        role: Role
        devices: list[int]
        port: int
        argv: list[str]
        env: dict[str, str]
        layers: dict[str, LayerName]

    class ServicePlan(InstancePlan):
        """A service in the plan file. All keys but `instances` describe its first instance."""

        instances: list[InstanceSummary]

    class EnginePlan(Location):
        """A service whose model is not considered."""

        name: str

    class Joint(TypedDict):
        """This host's part in the change of a service that is, was or will be a split on several hosts."""

        heads: list[str]  # the host that has the router, or is going to; and the one that had it
        hosts: list[str]  # that have to be in the run, as far as this one knows
        address: str
        port: int
        changes: bool
        interrupts: bool  # it ends or restarts an instance that serves
        last_trial: NotRequired[str | None]  # for a rollback, the change that it undoes
        rollout: RolloutOrder

    class Plan(TypedDict):
        blockers: list[str]
        warnings: list[str]
        pulls: list[Pull]
        builds: list[Build]
        fetches: list[FetchOrder]
        services: Sequence[ServicePlan | EnginePlan]
        orders: list[Order]
        rollouts: list[RolloutOrder]  # each carries out some of the orders
        weights: dict[str, str]  # each service's model folder
        needs_nginx: bool
        joint: Joint | None
        shell: NotRequired[ShellOrder]

    class BundledImage(TypedDict):
        reference: str
        cpu: str
        file: str

    class BundledWheels(TypedDict):
        version: str
        cpu: str
        python: str
        pins: list[str]
        folder: str

    class BundledFile(TypedDict):
        size: int
        sha256: str
