"""The plans of roles that run alone, and so prepare only one thing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._settings.settings import Settings
from . import host_plan, readiness
from .instance import InstanceSettings
from .model import completeness
from .model.variants import location_of, unfetched_for, variants_of
from .needs import Needs
from .notes import Notes
from .runtimes import runtimes

if TYPE_CHECKING:
    from ...module_utils._contract.facts import Facts, InstanceFacts, SystemFacts
    from ...module_utils._contract.records import Location
    from .types import EnginePlan, Plan


def plan_engines(settings: Settings, facts: Facts) -> Plan:
    """Plan only the images and the environments, which works before any model is named."""
    blockers = readiness.driver_blockers(settings, facts)
    needs, notes = Needs(facts), Notes(any(service.force for service in settings.services))
    services: list[EnginePlan] = []
    for service in settings.services:
        runtimes.require_consistent(service, settings)
        if service.state == "started" and service.runtime != "existing_container":
            runtime = runtimes.runtime_for(InstanceSettings.alone(service), facts, notes)
            runtime.choose_version(lambda _version: True)
            needs.add_engine(service, runtime)
            location = runtime.location()
            services.append({"name": service.name, "image": location["image"], "python_env": location["python_env"]})
    failure = facts["docker"]["failure"]
    if failure and any(each["image"] for each in services):
        blockers.append(failure["error"])
    return {**needs.as_plan(blockers + notes.blockers, notes.warnings), "services": services}


def plan_containers(settings: Settings, facts: Facts, user: str) -> Plan:
    return {**host_plan.plan(settings, facts, user), "fetches": []}


def plan_weights(settings: Settings, facts: Facts, user: str) -> Plan:
    """Plan as for an empty host, so that busy cards do not keep weights from being fetched."""
    if facts["npu_failure"]:
        return _plan_weights_without_npus(settings, facts)
    instances: dict[str, InstanceFacts] = {key: {**state, "proven": None} for key, state in facts["instances"].items()}
    system: SystemFacts = {**facts["system"], "listening": []}
    whole = host_plan.plan(
        settings, {**facts, "busy": [], "claims": {}, "instances": instances, "system": system}, user
    )
    plan: Plan = {**whole, "orders": [], "rollouts": [], "warnings": []}
    return plan if plan["fetches"] else {**plan, "pulls": [], "builds": []}


def _plan_weights_without_npus(settings: Settings, facts: Facts) -> Plan:
    """Plan the downloads with the hubs' clients in vllm_image, vllm_python_env or the host's own Python."""
    needs, notes, weights = Needs(facts), Notes(), {}
    started = [each for each in settings.services if each.state == "started"]
    for service in (*started, *filter(None, (each.draft for each in started))):
        host_plan.require_model(service)
        clients: Location = {"image": service.image, "python_env": service.python_env}
        location, variants = location_of(service, facts), variants_of(service, facts)
        if not variants:
            needs.add_weights(service, clients, None, facts)
        for variant in unfetched_for(service, location["unfetched"]):
            needs.add_weights(service, clients, variant["absent_part"], facts)
        if variants and all(each["problems"] for each in variants):
            completeness.require_whole(variants[0], notes)
        weights[service.name] = variants[0]["path"] if len(variants) == 1 else location["source"]
    return {**needs.as_plan(notes.blockers, []), "weights": weights}
