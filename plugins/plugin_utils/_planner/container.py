"""The container of a service: its devices, mounts and `docker run` options."""

from __future__ import annotations

import csv
import io
from dataclasses import asdict, dataclass
from typing import Any

from ...module_utils._docker import SERVICE_LABEL
from ...module_utils._service.store import Service
from .docker_args import Mount
from .images import Image
from .settings import ServiceSettings

INSIDE = "/opt/npuops"


@dataclass
class Container:
    settings: ServiceSettings
    form: dict[str, Any]
    image: Image
    card_nodes: list[str]
    driver_nodes: list[str]
    mounts: list[Mount]
    port: int
    cpuset: str | None

    @property
    def name(self) -> str:
        return name_of(self.settings)

    @property
    def privileged(self) -> bool:
        return is_privileged(self.settings, self.form)

    def public(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "devices": self.card_nodes + self.driver_nodes,
            "mounts": [asdict(mount) for mount in self.mounts],
            "privileged": self.privileged,
            "network": self.settings.network,
            "shm_size": self.form["shm_size"],
            "cpus": self.cpuset,
        }

    def options(self) -> list[list[str]]:
        """All but the cards' own nodes, which may be renumbered by the time of a start."""
        settings = self.settings
        options = [
            ["--name", self.name],
            ["--label", f"{SERVICE_LABEL}={settings.name}"],
            ["--shm-size", self.form["shm_size"]],
            ["--network", settings.network],
            ["--log-driver", "json-file", "--log-opt", "max-size=20m", "--log-opt", "max-file=2"],
        ]
        if settings.network == "bridge":
            address = f"[{settings.listen}]" if ":" in settings.listen else settings.listen
            options.append(["--publish", f"{address}:{self.port}:{self.port}"])
        if self.privileged:
            options.append(["--privileged"])
        if self.cpuset:
            options.append(["--cpuset-cpus", self.cpuset])
            options += [["--pid", "host"]] if self.form.get("cpu_binding_needs_host_pids") else []
        if not self._entrypoint_passes_on():
            options.append(["--entrypoint", "env"])
        options += [["--device", node] for node in self.driver_nodes]
        options += [["--mount", _bind(mount)] for mount in self.mounts]
        return options + ([settings.docker_args.words] if settings.docker_args.words else [])

    def _entrypoint_passes_on(self) -> bool:
        """Upstream's entrypoints prepare the board and then run their arguments; `vllm serve` would not."""
        entrypoint = " ".join((self.image.details or {}).get("entrypoint", []))
        return not entrypoint or "$@" in entrypoint or entrypoint.endswith("entrypoint.sh")


def name_of(settings: ServiceSettings) -> str:
    return f"vllm-{settings.name}"


def is_privileged(settings: ServiceSettings, form: dict[str, Any]) -> bool:
    return form["privileged"] or settings.docker_args.privileged


def own_mounts(service: Service) -> list[Mount]:
    return [
        Mount(service.path("secrets"), f"{INSIDE}/secrets"),
        Mount(service.path("cache"), "/root/.cache", read_only=False),
        Mount(service.path("logs", "cann"), "/root/ascend/log", read_only=False),
    ]


def distinct(mounts: list[Mount]) -> list[Mount]:
    """Docker refuses two mounts on one target, so the later one wins."""
    return list({mount.target: mount for mount in mounts}.values())


def _bind(mount: Mount) -> str:
    """Unlike -v, --mount fails on a missing source. Its value is a line of CSV."""
    line = io.StringIO()
    fields = ["type=bind", f"source={mount.source}", f"target={mount.target}"] + ["readonly"] * mount.read_only
    csv.writer(line, lineterminator="\n").writerow(fields)
    return line.getvalue().removesuffix("\n")
