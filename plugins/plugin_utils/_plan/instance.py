"""One engine of a service. A topology makes these, and each is then planned by itself."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .._settings.settings import ServiceSettings

if TYPE_CHECKING:
    from ...module_utils._contract.records import Cluster, LayerName, Record, Role, SplitRecord


@dataclass(kw_only=True)
class InstanceSettings(ServiceSettings):
    """The settings of one instance: those of its service, with the flags and variables that its topology adds."""

    id: str  # names its unit, container, claim and folder
    role: Role = "engine"
    node: Cluster | None = None  # its place in a cluster
    place: SplitRecord | None = None  # its place in a split
    number: int = 1  # among the replicas
    like: Record | None = None  # the plan of another replica, whose number of cards it has to have
    former_names: list[str] = field(default_factory=list)  # to which it answers besides its served names
    from_topology: dict[str, str] = field(default_factory=dict)  # the reason for each such flag and variable

    @classmethod
    def alone(cls, service: ServiceSettings) -> InstanceSettings:
        """Return the only instance of a service on this host. It has the service's name."""
        shared = {each.name: getattr(service, each.name) for each in dataclasses.fields(ServiceSettings)}
        return cls(**shared, id=service.name)

    @property
    def rank(self) -> int:
        return self.node["rank"] if self.node else 0

    @property
    def spans_nodes(self) -> bool:
        return bool(self.node or (self.place and "partners" in self.place))

    @property
    def is_headless(self) -> bool:
        return bool(self.rank or (self.place and self.place["is_headless"]))

    def layer_of(self, name: str) -> LayerName:
        """Return who has set a flag in `args`, or a variable in `env`."""
        return "topology" if name in self.from_topology else "user"
