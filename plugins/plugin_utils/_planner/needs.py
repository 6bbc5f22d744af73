"""What has to come to a host before its services can start: images, builds and weights."""

from __future__ import annotations

from typing import Any

from . import bundle, origins
from .runtime import Runtime
from .settings import ServiceSettings


class Needs:
    """What several services share is listed once."""

    def __init__(self, facts: dict[str, Any]) -> None:
        self._cpu, self._python = facts["host"]["architecture"], facts["host"]["python"]
        self._pulls: dict[str, dict[str, Any]] = {}
        self._builds: dict[str, dict[str, Any]] = {}
        self._fetches: dict[tuple[str, str | None], dict[str, Any]] = {}

    def listed(self) -> dict[str, list[dict[str, Any]]]:
        return {
            "pulls": [*self._pulls.values()],
            "builds": [*self._builds.values()],
            "fetches": [*self._fetches.values()],
        }

    def add_engine(self, service: ServiceSettings, runtime: Runtime) -> None:
        if runtime.build:
            self._builds.setdefault(runtime.build["key"], runtime.build)
        if runtime.pull:
            bundled = bundle.of(service).images_for(self._cpu).get(runtime.pull)
            if service.bundle and not bundled:
                raise bundle.of(service).lacks(f"{runtime.pull} for {self._cpu}")
            self._pulls.setdefault(runtime.pull, {"name": service.name, "image": runtime.pull, "bundled": bundled})

    def add_weights(
        self, service: ServiceSettings, runtime: Runtime, found: dict[str, Any], part: str | None
    ) -> dict[str, Any]:
        """Without a `part`, the source is asked for its listing. Returns the origin."""
        origin = origins.origin_of(service) or {}
        place = runtime.whereabouts()
        order = {"name": service.name, "origin": origin, "part": part, "not_found": found.get("not_found", "")}
        python = f"{place['python_env']}/bin/python3" if place["python_env"] else self._python
        self._fetches.setdefault(
            (origin["key"] + origin["destination"], part), {**order, "image": place["image"], "python": python}
        )
        return origin


def lacks_something(plan: dict[str, Any]) -> bool:
    return any(plan.get(key) for key in ("pulls", "builds", "fetches"))
