"""Plan one instance, making each choice from the host's facts and the instance's settings."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from ...module_utils._contract.errors import AscendError
from .._catalog.catalog import table
from .._catalog.versions import EngineVersion
from .._settings import values
from .digest import digest
from .engine import compatibility, environment
from .engine.flags import Flags, as_spelled_in, profiles_by_variable
from .instance import InstanceSettings
from .layers import Layer
from .model import completeness, tuning
from .model.model import Model
from .model.variants import location_of, variants_of
from .notes import Notes
from .render.release import PlannedRelease, ReleaseBuilder
from .resources import account, host_paths, ports
from .resources.cards import Cards
from .resources.placement import Placement, Placer
from .resources.sizing import Sizer
from .runtimes.runtimes import runtime_for

if TYPE_CHECKING:
    from ...module_utils._contract.facts import Facts
    from ...module_utils._contract.npus import Device
    from ...module_utils._contract.records import LayerName, Record


class InstancePlanner:
    def __init__(
        self,
        settings: InstanceSettings,
        facts: Facts,
        cards: Cards,
        taken: dict[int, str],
        as_proven: bool = False,
    ) -> None:
        """`taken` are the ports that other services have, with their names.

        `as_proven` believes the running release instead of the tables, which may have changed since it was planned.
        """
        self._settings, self._facts, self._cards, self._ports = settings, facts, cards, taken
        self._npus = facts["npus"]
        self._state = facts["instances"][settings.id]
        self._proven = self._state["proven"]
        self._notes = Notes(settings.force, as_proven, warnings=list(settings.overridden))
        for choice, reason in settings.pasted_reasons.items():
            self._notes.explain(choice, reason)
        self.runtime = runtime_for(settings, facts, self._notes)
        # A service that was proven on a lone die shows that the driver allows that, so it stays as it is.
        self._has_lone_die = bool(cards.own and self._proven and _is_confined_to_its_dies(self._proven))
        if self.runtime.takes_whole_cards:
            self._cards = cards.by_whole_cards(keeps_own=self._has_lone_die)

    def plan(self) -> PlannedRelease:
        models = self._models()
        version = self._version(models[0])
        settings = self._settings
        placement = self._place(models, version)
        account.review(settings, self._facts, placement.layout.model.path, self._notes)
        port = ports.api_port(settings, self._facts, self._ports, self._notes)
        cores = self._cores(placement, version)
        chosen, spare = self._chosen(placement), self._spare(placement)
        mapped = sorted(chosen + spare, key=lambda device: device["index"])
        flags = Flags(settings, placement, self._npus["family"], version, self._notes)
        commands = flags.commands(
            *self.runtime.bind(port),
            host_paths.user_flags(settings, self._facts["paths"]),
            cores != [],
            self.runtime.traces(),
        )
        rules = tuning.layers(placement.layout.model, settings, self._npus["family"], version, placement.layout.count)
        env = self._environment(placement, version, rules)
        if spare and environment.VISIBLE not in env:
            env[environment.VISIBLE] = environment.positions(settings, mapped, chosen)
            self._notes.explain(environment.VISIBLE, "the container gets both dies of each card, and claims them")
        return ReleaseBuilder(
            settings=settings,
            facts=self._facts,
            notes=self._notes,
            placement=placement,
            devices=mapped,
            spare_devices=spare,
            program=self.runtime.command(placement.layout.model.path),
            commands=commands,
            env=env,
            env_layers=self._layer_of_each_variable(env, rules),
            sees_all_cards=self.runtime.sees_all_cards,
            launch=self.runtime.launch_spec(placement.layout.model, mapped, port, cores),
            ports=self._claimed_ports(port, env) + (settings.node["ports"] if settings.node else []),
            sizing_key=sizing_key(self._settings, self._facts),
        ).planned()

    def _models(self) -> list[Model]:
        settings = self._settings
        proven, source = self._proven, location_of(settings, self._facts)["source"]
        ran_its_code = bool(proven and proven["model"]["source"] == source and "--trust-remote-code" in proven["flags"])
        variants = variants_of(settings, self._facts)
        models = [Model.of(files, settings, self._npus["family"], ran_its_code) for files in variants]
        # Of a pre-split repository, only the split in use needs to be downloaded.
        models = [model for model in models if not model.files["problems"]] or models[:1]
        completeness.require_whole(models[0].files, self._notes)
        completeness.require_named_files(models[0], settings, self._notes)
        compatibility.require_consistent(models[0], settings)
        return models

    def _version(self, model: Model) -> EngineVersion:
        settings, family = self._settings, self._npus["family"]
        version = self.runtime.choose_version(
            lambda each: not compatibility.incompatibilities(model, settings, family, each)
        )
        for problem in compatibility.untrusted_code(model, settings, version or EngineVersion(None)):
            self._notes.block_unless_forced(problem)
        incompatibilities = compatibility.incompatibilities(model, settings, family, version or EngineVersion(None))
        if incompatibilities:
            self._notes.refuse_unless_forced("\n".join(incompatibilities))
        if version:
            self._settings = dataclasses.replace(settings, args=as_spelled_in(version, settings.args))
            if settings.place and version.is_before(table("split")["connector_since"]):
                self._notes.refuse_unless_forced(f"{version} has no connector for a split. Set a later vllm_version.")
            compatibility.review(model, self._settings, family, version, self._notes)
        return version or EngineVersion(None)

    def _place(self, models: list[Model], version: EngineVersion) -> Placement:
        extra = host_paths.extra_weights_bytes(self._settings, self._facts["paths"])
        placer = Placer(Sizer(self._settings, self._npus, version, extra), self._cards, self._notes)
        visible = environment.visible_count(self._settings, self.runtime.sees_all_cards)
        keep = self._proven is not None and self._proven["sizing_key"] == sizing_key(self._settings, self._facts)
        if self._proven and keep and self._notes.is_proven:
            length = self._proven["flags"].get("--max-model-len", "")
            placer.proven_length = int(length) if length.isdecimal() else None
        return placer.place(models, keep, visible)

    def _chosen(self, placement: Placement) -> list[Device]:
        return [self._cards.devices[index] for index in placement.indexes]

    def _spare(self, placement: Placement) -> list[Device]:
        """Return the dies that the container gets only because the engine uses the other die of their card."""
        if not self.runtime.takes_whole_cards or (self._has_lone_die and placement.indexes == self._cards.own):
            return []
        return [
            self._cards.devices[index]
            for index in self._cards.whole(placement.indexes)
            if index not in placement.indexes
        ]

    def _cores(self, placement: Placement, version: EngineVersion) -> list[int] | None:
        """Return the engine's cores. None means that it pins nothing, and an empty list that it must be told not to."""
        model, settings = placement.layout.model, self._settings
        args = tuning.combined(model, settings, self._npus["family"], version, placement.layout.count)
        extra = args.get("additional-config")
        binds = extra.get("enable_cpu_binding", True) if isinstance(extra, dict) else True
        if self._facts["system"]["architecture"] != "aarch64" or not binds:
            return None
        return self.runtime.cores(placement.indexes, list(self._cards.devices.values()))

    def _environment(self, placement: Placement, version: EngineVersion, rules: list[Layer]) -> dict[str, str]:
        settings = self._settings
        env = self.runtime.environment()
        for rule in rules:
            for name, value in rule.env.items():
                env[name] = value
                if name not in settings.env:
                    self._notes.explain(f"{name}={value}", rule.why)
        if settings.profile and profiles_by_variable(version):
            env["VLLM_TORCH_PROFILER_DIR"] = self.runtime.traces()
        if len(placement.indexes) > 1 and not (settings.node or settings.place):
            env[environment.HCCL_PORT] = str(environment.free_hccl_port(placement.indexes[0], list(self._ports)))
            self._notes.explain(environment.HCCL_PORT, "two services on HCCL's default port would collide")
        env = environment.with_users(env, settings, self._notes)
        if self.runtime.sees_all_cards:
            env[environment.VISIBLE] = environment.positions(settings, self._npus["devices"], self._chosen(placement))
            self._notes.explain(environment.VISIBLE, "the engine sees every card of the host")
        return env

    def _layer_of_each_variable(self, env: dict[str, str], rules: list[Layer]) -> dict[str, LayerName]:
        setters = {name: rule.name for rule in rules for name in rule.env}
        setters.update({name: self._settings.layer_of(name) for name in self._settings.env})
        return {name: setters.get(name, "plan") for name in env}

    def _claimed_ports(self, port: int, env: dict[str, str]) -> list[int]:
        if self._settings.place:
            return ports.of_place(self._settings.place, port)
        if environment.HCCL_PORT not in env:
            return [port]
        start = values.integer(f"{environment.HCCL_PORT} in vllm_env", env[environment.HCCL_PORT], 1024, 65520)
        for each in environment.hccl_ports(start):
            if each in self._ports:
                message = f"HCCL would use port {each}, which the service {self._ports[each]} has."
                raise AscendError(f"{message} Remove {environment.HCCL_PORT} from vllm_env.", "port_in_use")
        return [port, *environment.hccl_ports(start)]


def sizing_key(settings: InstanceSettings, facts: Facts) -> str:
    """Return a hash of all the settings that could call for other cards."""
    sized_by = ("size", "max-model-len", "utilization", "kv-cache", "expert", "speculative", "nnodes")
    args = {name: value for name, value in settings.args.items() if any(word in name for word in sized_by)}
    source, goal = location_of(settings, facts)["source"], [] if settings.goal == "fit" else [settings.goal]
    return digest([source, settings.devices, settings.context, settings.concurrency, args, *goal])


def _is_confined_to_its_dies(record: Record) -> bool:
    container = record["plan"].get("container")
    is_confined = record["runtime"]["kind"] == "container" and container and not container["privileged"]
    return bool(is_confined and not record["spare_cards"])
