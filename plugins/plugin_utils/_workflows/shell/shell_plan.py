"""Plan a working container that has the cards and the driver, and no service."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, cast

from ....module_utils._contract.errors import AscendError
from ....module_utils._npu import occupancy
from ....module_utils._system.docker import SHELL_LABEL
from ..._plan import readiness
from ..._plan.digest import digest
from ..._plan.engine import environment
from ..._plan.instance import InstanceSettings
from ..._plan.model.variants import variants_of
from ..._plan.needs import Needs
from ..._plan.notes import Notes
from ..._plan.resources.cards import Cards
from ..._plan.runtimes import runtimes
from ..._plan.runtimes.container import InContainer, model_mounts
from ..._settings.settings import ServiceSettings, Settings

if TYPE_CHECKING:
    from ....module_utils._contract.docker_objects import ContainerSummary
    from ....module_utils._contract.facts import Facts
    from ....module_utils._contract.npus import Device
    from ....module_utils._contract.orders import ShellOrder
    from ..._plan.types import Plan

DEFAULT_NAME = "npu-shell"


def settings_for(settings: Settings) -> Settings:
    """Return the settings for a shell, which ignores vllm_runtime and fetches no weights."""
    if len(settings.services) != 1:
        raise AscendError("A shell takes the image and mounts of one service. Name that in vllm_name.", "bad_input")
    service = dataclasses.replace(
        settings.services[0], runtime="container", user=None, python_env=None, model_source="none"
    )
    if service.engine == "ascend":
        service = dataclasses.replace(
            service, install="binary", git_sources={}, python_base=None, pip_wheels=None, pip_packages=[]
        )
    return dataclasses.replace(settings, services=[service])


def plan(settings: Settings, facts: Facts) -> Plan:
    (service,) = settings.services
    runtimes.require_consistent(service, settings)
    if facts["docker"]["failure"]:
        raise AscendError.of(facts["docker"]["failure"])
    name, needs, notes = service.container_name or DEFAULT_NAME, Needs(facts), Notes(service.force)
    existing = next((each for each in facts["containers"] if each["name"] == name), None)
    if existing and not existing["shell"]:
        raise AscendError(
            f"The container {name} is not this collection's. Set another vllm_container_name.", "not_yours"
        )
    asked = digest(
        [service.devices, service.image, service.version, service.env, str(service.mounts), service.docker_args.words]
    )
    order: ShellOrder = {"name": name, "operation": _operation(service.state, existing)}
    if order["operation"] == "create":
        readiness.require_chips(settings, facts)
        order = _creation(service, facts, name, f"{SHELL_LABEL}={asked}", needs, notes)
    elif existing and service.state == "started":
        order["devices"] = [each["index"] for each in facts["npus"]["devices"] if occupancy.maps(existing, each)]
        if existing["shell"] != asked:
            notes.warnings.append(
                f"The container {name} was made with other settings, and stays as it is, since it may hold your work. "
                "vllm_state=absent deletes it."
            )
    return {**needs.as_plan(notes.blockers, notes.warnings), "shell": order}


def _operation(state: str, existing: ContainerSummary | None) -> str | None:
    if not existing:
        return "create" if state == "started" else None
    if state == "absent":
        return "remove"
    return {("started", False): "start", ("stopped", True): "stop"}.get((state, existing["running"]))


def _creation(service: ServiceSettings, facts: Facts, name: str, label: str, needs: Needs, notes: Notes) -> ShellOrder:
    runtime = cast(InContainer, runtimes.runtime_for(InstanceSettings.alone(service), facts, notes))
    chosen = _cards(service, facts, runtime.takes_whole_cards)
    runtime.choose_version(lambda _version: True)
    needs.add_engine(service, runtime)
    try:
        models = variants_of(service, facts) if service.name in facts["models"] else []
    except AscendError as error:
        notes.warnings.append(f"The model is not mounted. {error}")
        models = []
    container = runtime.container(name, chosen, [each for files in models for each in model_mounts(files)])
    env = {key: value for key, value in service.env.items() if value is not None}
    if runtime.sees_all_cards:
        env[environment.VISIBLE] = environment.positions(service, facts["npus"]["devices"], chosen)
    if service.secret_env:
        notes.warnings.append("Secret variables are left out of a shell, since `docker inspect` would show them.")
    arguments = ["--interactive", "--tty", *(f"--device={node}" for node in container.card_nodes)]
    arguments += [f"--env={key}={value}" for key, value in env.items()]
    arguments += [word for option in container.options(label, service.port) for word in option]
    return {
        "name": name,
        "operation": "create",
        "arguments": [*arguments, container.image.reference, "bash"],
        "devices": [each["index"] for each in chosen],
        "npu_smi": facts["npus"]["npu_smi"],
    }


def _cards(service: ServiceSettings, facts: Facts, whole: bool) -> list[Device]:
    cards = Cards.seen_by("", facts, facts["claims"], [], share=False)
    cards = cards.by_whole_cards(keeps_own=False) if whole else cards
    occupancy.require_known(service.devices or [], list(cards.devices.values()), "vllm_devices")
    indexes = service.devices or []
    if not indexes or (service.on_busy == "select" and not set(indexes) <= set(cards.free)):
        indexes = cards.pick(cards.free, len(indexes) or 1)
    if not indexes or not set(indexes) <= set(cards.free):
        raise AscendError(f"{cards.describe(service.devices)} Name free cards in vllm_devices.", "busy")
    return [cards.devices[index] for index in (cards.whole(indexes) if whole else indexes)]
