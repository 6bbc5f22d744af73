"""Plan one service, making each choice from the host's facts and the service's settings."""

from __future__ import annotations

import ipaddress
from typing import Any

from ...module_utils._errors import AscendError
from ...module_utils._service.store import RUNNING_PHASES, Store
from . import compatibility, container, cpus, driver, environment, host_paths, tuning, values
from .cards import Cards
from .docker_args import Mount
from .flags import Flags
from .images import Chooser, Image, preferred_os
from .knowledge import table
from .model import Model
from .notes import Notes
from .placement import Placement, Placer
from .release import Choices, Draft, digest
from .settings import ServiceSettings
from .sizing import Sizer

FIRST_PORT = 8000


class ServicePlanner:
    def __init__(self, settings: ServiceSettings, facts: dict[str, Any], cards: Cards, ports: dict[int, str]) -> None:
        """`ports` are those that other services have, with their names."""
        self._settings, self._facts, self._cards, self._ports = settings, facts, cards, ports
        self._npus = facts["npus"]
        self._form = table("form_factors")[self._npus["form_factor"]]
        self._state = facts["services"][settings.name]
        self._proven: dict[str, Any] = self._state["proven"] or {}
        self._notes = Notes(settings.force, warnings=list(settings.overridden))

    def plan(self) -> Draft:
        models = self._models()
        image = self._image(models[0])
        placement = self._place(models, image)
        port = self._port()
        cores = self._cores(placement, image)
        host = "0.0.0.0" if self._settings.network == "bridge" else self._settings.listen
        flags = Flags(self._settings, placement, self._npus["family"], image.release, self._notes)
        user = host_paths.users_flags(self._settings, self._facts["paths"])
        commands = flags.commands(host, port, user, bind_cpus=cores != [])
        env = self._environment(placement, image)
        box = self._container(placement, image, port, cpus.as_ranges(cores) if cores else None)
        ports, key = self._claimed_ports(port, env), self._sizing_key()
        chosen = self._chosen(placement)
        return Choices(
            self._settings, self._facts, self._notes, placement, chosen, commands, env, box, ports, key
        ).draft()

    def _models(self) -> list[Model]:
        settings = self._settings
        if not settings.model:
            raise AscendError("vllm_model is not set. Give the model's name, or its folder on the host.", "bad_input")
        found = self._facts["models"][settings.name]
        if "error" in found:
            raise AscendError(found["error"], found["cause"])
        models = [Model.of(files, settings, self._npus["family"]) for files in found["variants"]]
        # Of a pre-split repository, only the split in use needs to be downloaded.
        models = [model for model in models if not model.files["problems"]] or models[:1]
        compatibility.require_whole(models[0], self._notes)
        compatibility.require_consistent(models[0], settings)
        return models

    def _image(self, model: Model) -> Image:
        settings, family = self._settings, self._npus["family"]
        image = Chooser(settings, self._facts, self._notes).choose(
            self._proven.get("image"), lambda release: not compatibility.objections(model, settings, family, release)
        )
        objections = compatibility.objections(model, settings, family, image.release)
        if objections:
            self._notes.doubt("\n".join(objections))
        if image.details or image.release.version:
            compatibility.review(model, settings, image.release, self._notes)
        return image

    def _sizing_key(self) -> str:
        """Changes with whatever could call for other cards."""
        settings = self._settings
        sized_by = ("size", "max-model-len", "utilization", "kv-cache", "expert", "speculative", "nnodes")
        args = {name: value for name, value in settings.args.items() if any(word in name for word in sized_by)}
        source = self._facts["models"][settings.name]["source"]
        return digest([source, settings.devices, settings.context, settings.concurrency, args])

    def _place(self, models: list[Model], image: Image) -> Placement:
        extra = host_paths.extra_weights_bytes(self._settings, self._facts["paths"])
        placer = Placer(Sizer(self._settings, self._npus, image.release, extra), self._cards, self._notes)
        visible = environment.visible_count(self._settings, container.is_privileged(self._settings, self._form))
        return placer.place(models, self._proven.get("sizing_key") == self._sizing_key(), visible)

    def _chosen(self, placement: Placement) -> list[dict[str, Any]]:
        return [self._cards.devices[index] for index in placement.indexes]

    def _port(self) -> int:
        settings, kept = self._settings, self._proven.get("port")
        running = self._state["status"].get("phase") in RUNNING_PHASES
        listening = set(self._facts["host"]["listening"]) - ({kept} if running else set())
        free = next(port for port in range(FIRST_PORT, 65536) if port not in listening and port not in self._ports)
        port = settings.port or kept or free
        if port in self._ports or port in listening:
            holder = f"the service {self._ports[port]}" if port in self._ports else "another program (see `ss -ltnp`)"
            raise AscendError(f"Port {port} is in use by {holder}. Set vllm_port; {free} is free.", "port_in_use")
        self._notes.because(
            f"port {port}", "as you asked" if settings.port else "kept" if kept else "the first free one"
        )
        if not ipaddress.ip_address(settings.listen).is_loopback and not settings.api_key:
            self._notes.warnings.append(
                f"It listens on {settings.listen}:{port} without a key: anyone who reaches the host can use it. "
                "Set vllm_api_key."
            )
        return port

    def _cores(self, placement: Placement, image: Image) -> list[int] | None:
        """None when the engine will pin nothing; empty when it must be told not to."""
        model, settings = placement.layout.model, self._settings
        args = tuning.combined(model, settings, self._npus["family"], image.release, placement.layout.count)
        extra = args.get("additional-config")
        binds = extra.get("enable_cpu_binding", True) if isinstance(extra, dict) else True
        users_own = any(word.startswith("--cpuset-cpus") for word in settings.docker_args.words)
        alone = len(placement.indexes) == len(self._cards.devices)
        if self._facts["host"]["architecture"] != "aarch64" or not binds or users_own or alone:
            return None
        cores = cpus.share(list(self._cards.devices.values()), placement.indexes, self._facts["host"]["cpus"])
        if cores:
            self._notes.because(
                f"cores {cpus.as_ranges(cores)}", "these cards' share, so that no two services pin to one"
            )
        return cores

    def _environment(self, placement: Placement, image: Image) -> dict[str, str]:
        settings, family = self._settings, self._npus["family"]
        env = environment.of_interactive_shells(family, image.os, self._facts["host"]["architecture"])
        self._notes.because(", ".join(env), "the image sets them for interactive shells only")
        env["TRITON_CACHE_DIR"] = "/root/.cache/triton"
        self._notes.because("TRITON_CACHE_DIR", "compiled kernels outlive the container")
        for rule in tuning.rules(placement.layout.model, settings, family, image.release, placement.layout.count):
            for name, value in rule.get("env", {}).items():
                env[name] = value
                if name not in settings.env:
                    self._notes.because(f"{name}={value}", rule["why"])
        if len(placement.indexes) > 1:
            env[environment.HCCL_PORT] = str(environment.free_hccl_port(placement.indexes[0], list(self._ports)))
            self._notes.because(environment.HCCL_PORT, "two services on HCCL's default port would collide")
        env = environment.with_users(env, settings, self._notes)
        if container.is_privileged(settings, self._form):
            env[environment.VISIBLE] = environment.positions(settings, self._npus["devices"], self._chosen(placement))
            self._notes.because(environment.VISIBLE, "a privileged container sees every card")
        return env

    def _claimed_ports(self, port: int, env: dict[str, str]) -> list[int]:
        if environment.HCCL_PORT not in env:
            return [port]
        start = values.integer(f"{environment.HCCL_PORT} in vllm_env", env[environment.HCCL_PORT], 1024, 65520)
        for each in environment.hccl_ports(start):
            if each in self._ports:
                message = f"HCCL would use port {each}, which the service {self._ports[each]} has."
                raise AscendError(f"{message} Remove {environment.HCCL_PORT} from vllm_env.", "port_in_use")
        return [port, *environment.hccl_ports(start)]

    def _container(self, placement: Placement, image: Image, port: int, cpuset: str | None) -> container.Container:
        settings, facts, model = self._settings, self._facts, placement.layout.model
        files = driver.files_for(self._npus["form_factor"], image.os or preferred_os(settings, facts["host"]), facts)
        nodes = {each["index"]: each["node"] for each in self._chosen(placement)}
        absent = [f"/dev/davinci{index}" for index, node in nodes.items() if not node]
        self._notes.blockers += driver.blockers(self._npus["form_factor"], absent + files.missing)
        mounts = [
            *files.mounts,
            *(Mount(path, path) for path in (model.path, *model.files["link_targets"])),
            *container.own_mounts(Store().service(settings.name)),
            *host_paths.flag_mounts(settings, facts["paths"], self._notes),
            *host_paths.users_mounts(settings, facts["paths"], self._notes),
        ]
        if self._form["privileged"]:
            self._notes.because("--privileged", f"the {self._form['title']} does not work without it")
        card_nodes = [node or f"/dev/davinci{index}" for index, node in nodes.items()]
        return container.Container(
            settings, self._form, image, card_nodes, files.nodes, container.distinct(mounts), port, cpuset
        )
