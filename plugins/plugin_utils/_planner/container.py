"""The container of a service: its devices, mounts and `docker run` options."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from ...module_utils._docker import SERVICE_LABEL
from ...module_utils._service.store import Service, Store
from . import cpus, driver, environment, host_paths
from .docker_args import Mount
from .images import Chooser, Image, preferred_os
from .knowledge import table
from .model import Model
from .notes import Notes
from .rendering import render
from .runtime import Enclosure
from .settings import ServiceSettings
from .versions import Release

INSIDE = "/opt/npuops"
# Some images' entrypoints source these, and some do not.
_SETUP_SCRIPTS = [
    "/usr/local/Ascend/ascend-toolkit/set_env.sh",
    "/usr/local/Ascend/cann*/share/info/ascendnpu-ir/bin/set_env.sh",
    "/usr/local/Ascend/nnal/atb/set_env.sh",
]
_IMAGE_FACTS = ("id", "digests", "packages", "architecture", "entrypoint", "soc_version")


class InContainer:
    """The runtime of a service that has a container of its own."""

    _image: Image

    def __init__(self, settings: ServiceSettings, facts: dict[str, Any], notes: Notes) -> None:
        self._settings, self._facts, self._notes = settings, facts, notes
        self._form_factor = facts["npus"]["form_factor"]
        self._form = table("form_factors")[self._form_factor]
        self.sees_all_cards = is_privileged(settings, self._form)

    def release(self, can_run_model: Callable[[Release], bool]) -> Release | None:
        proven = self._facts["services"][self._settings.name]["proven"] or {}
        self._image = Chooser(self._settings, self._facts, self._notes).choose(proven.get("image"), can_run_model)
        return self._image.release if self._image.details or self._image.release.version else None

    def cores(self, indexes: list[int], devices: list[dict[str, Any]]) -> list[int] | None:
        users_own = any(word.startswith("--cpuset-cpus") for word in self._settings.docker_args.words)
        if users_own or len(indexes) == len(devices):
            return None
        cores = cpus.share(devices, indexes, self._facts["host"]["cpus"])
        if cores:
            self._notes.because(
                f"cores {cpus.as_ranges(cores)}", "these cards' share, so that no two services pin to one"
            )
        return cores

    def environment(self) -> dict[str, str]:
        family, architecture = self._facts["npus"]["family"], self._facts["host"]["architecture"]
        env = environment.of_interactive_shells(family, self._image.os, architecture)
        self._notes.because(", ".join(env), "the image sets them for interactive shells only")
        self._notes.because("TRITON_CACHE_DIR", "compiled kernels outlive the container")
        return {**env, "TRITON_CACHE_DIR": "/root/.cache/triton"}

    def enclose(self, model: Model, chosen: list[dict[str, Any]], port: int, cores: list[int] | None) -> Enclosure:
        settings, facts, image = self._settings, self._facts, self._image
        files = driver.files_for(self._form_factor, image.os or preferred_os(settings, facts["host"]), facts)
        nodes = [each["node"] or f"/dev/davinci{each['index']}" for each in chosen]
        absent = [node for node, each in zip(nodes, chosen, strict=True) if not each["node"]]
        self._notes.blockers += driver.blockers(self._form_factor, absent + files.missing)
        if self._form["privileged"]:
            self._notes.because("--privileged", f"the {self._form['title']} does not work without it")
        own = _own_mounts(Store().service(settings.name))
        mounts = _distinct(
            [
                *files.mounts,
                *(Mount(path, path) for path in (model.path, *model.files["link_targets"])),
                *own,
                *host_paths.flag_mounts(settings, facts["paths"], self._notes),
                *host_paths.users_mounts(settings, facts["paths"], self._notes),
            ]
        )
        container = Container(
            settings, self._form, image, nodes, files.nodes, mounts, port, cpus.as_ranges(cores or []) or None
        )
        described = {key: (image.details or {}).get(key) for key in _IMAGE_FACTS}
        return Enclosure(
            run_script=render("vllm_container", "run.sh", name=settings.name, container=container, inside=INSIDE),
            setup_scripts=_SETUP_SCRIPTS,
            identity=described["id"],
            required_paths=[*files.nodes, *(mount.source for mount in mounts if mount not in own)],
            plan={"image": image.reference, "container": container.public(), "python_env": None},
            record={
                "image": {"reference": image.reference, "chosen": image.chosen, **described},
                "runtime": {"kind": "container", "container": container.name},
            },
        )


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


def _own_mounts(service: Service) -> list[Mount]:
    return [
        Mount(service.path("secrets"), f"{INSIDE}/secrets"),
        Mount(service.path("cache"), "/root/.cache", read_only=False),
        Mount(service.path("logs", "cann"), "/root/ascend/log", read_only=False),
    ]


def _distinct(mounts: list[Mount]) -> list[Mount]:
    """Docker refuses two mounts on one target, so the later one wins."""
    return list({mount.target: mount for mount in mounts}.values())


def _bind(mount: Mount) -> str:
    """Unlike -v, --mount fails on a missing source. Its value is a line of CSV."""
    line = io.StringIO()
    fields = ["type=bind", f"source={mount.source}", f"target={mount.target}"] + ["readonly"] * mount.read_only
    csv.writer(line, lineterminator="\n").writerow(fields)
    return line.getvalue().removesuffix("\n")
