"""What has to come to a host before its services can start: images, builds and weights."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from .._settings.settings import ServiceSettings
from . import bundle
from .model import origins
from .model.variants import location_of
from .runtimes.base import Runtime

if TYPE_CHECKING:
    from ...module_utils._contract.facts import Facts
    from ...module_utils._contract.models import Origin
    from ...module_utils._contract.orders import FetchOrder
    from ...module_utils._contract.records import Location
    from .types import Build, Plan, Pull


class Needs:
    """What several services share is listed once."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._pulls: dict[str, Pull] = {}
        self._builds: dict[str, Build] = {}
        self._fetches: dict[tuple[str, str | None], FetchOrder] = {}

    def as_plan(self, blockers: list[str], warnings: list[str]) -> Plan:
        """Return a plan that has no services yet."""
        return {
            "blockers": list(dict.fromkeys(blockers)),
            "warnings": warnings,
            "pulls": [*self._pulls.values()],
            "builds": [*self._builds.values()],
            "fetches": [*self._fetches.values()],
            "services": [],
            "orders": [],
            "rollouts": [],
            "joint": None,
            "needs_nginx": False,
            "weights": {},
        }

    def add_build(self, build: Build | None) -> None:
        if build:
            self._builds.setdefault(build["key"], build)

    def add_engine(self, service: ServiceSettings, runtime: Runtime) -> None:
        self.add_build(runtime.build)
        if runtime.pull:
            cpu = self._facts["system"]["architecture"]
            bundled = bundle.of(service).images_for(cpu).get(runtime.pull)
            if service.bundle and not bundled:
                raise bundle.of(service).lacks(f"{runtime.pull} for {cpu}")
            self._pulls.setdefault(runtime.pull, {"service": service.name, "image": runtime.pull, "bundled": bundled})

    def add_weights(self, service: ServiceSettings, clients: Location, part: str | None, facts: Facts) -> Origin:
        """Add a step of a download.

        `clients` is where the hubs' clients are. Without a `part`, the source is asked for its list of files.
        """
        origin, environment = cast("Origin", origins.origin_of(service)), clients["python_env"]
        order: FetchOrder = {
            "service": service.name,
            "origin": origin,
            "part": part,
            "not_found": location_of(service, facts)["not_found"],
            "image": clients["image"],
            "python": f"{environment}/bin/python3" if environment else self._facts["system"]["python"],
        }
        self._fetches.setdefault((origin["key"] + origin["destination"], part), order)
        return origin


def lacks_something(plan: Plan) -> bool:
    return bool(plan["pulls"] or plan["builds"] or plan["fetches"])
