"""Plan a host: turn its facts and settings into an order for each instance."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from ...module_utils._contract.errors import AscendError
from .._settings.settings import ServiceSettings, Settings
from . import readiness
from .allocator import Allocator
from .render import rollouts
from .runtimes import runtimes
from .topology import replicas, topology

if TYPE_CHECKING:
    from ...module_utils._contract.facts import Facts
    from ...module_utils._contract.records import Record
    from .types import InstanceSummary, Plan, ServicePlan


def require_model(service: ServiceSettings) -> None:
    if not service.model:
        raise AscendError("vllm_model is not set. Give the model's name, or its folder on the host.", "bad_input")


def require_usable(settings: Settings) -> None:
    """Refuse settings that no host could serve."""
    for service in (each for each in settings.services if each.state == "started"):
        runtimes.require_consistent(service, settings)
        replicas.require_possible(service, settings)
        require_model(service)


def plan(settings: Settings, facts: Facts, user: str) -> Plan:
    require_usable(settings)
    started = [service for service in settings.services if service.state == "started"]
    if started:
        readiness.require_chips(settings, facts)
    instances = {service.name: topology.instances_of(service, facts) for service in started}
    everyone = [instance for each in instances.values() for instance in each]
    planner = Allocator(settings, facts, user, everyone)
    # Named cards and kept ones are settled before the plan chooses any. What is left goes to the goals.
    ordered = sorted(
        everyone, key=lambda each: (each.devices is None, each.id not in facts["claims"], each.goal != "fit")
    )
    for at, instance in enumerate(ordered):
        planner.add(instance, later=ordered[at + 1 :])
    planner.advise(ordered)
    all_orders, all_rollouts, services = [], [], []
    for service in settings.services:
        own = [planner.orders[each.id] for each in instances.get(service.name, [])] + planner.end(service)
        all_orders += own
        records = [order["record"] for order in own if "record" in order]
        if records:
            services.append(_service_plan(records))
            all_rollouts += [each] if (each := rollouts.rollout_for(service.name, own, facts)) else []
    blockers = planner.blockers + (readiness.host_blockers(started, facts) if started else [])
    return {
        **planner.needs.as_plan(
            blockers, [*dict.fromkeys(planner.warnings), *readiness.host_warnings(settings, facts)]
        ),
        "services": services,
        "orders": all_orders,
        "rollouts": all_rollouts,
        "weights": {service["name"]: service["model"] for service in services},
    }


def _service_plan(records: list[Record]) -> ServicePlan:
    instances: list[InstanceSummary] = [
        {
            "id": record["name"],
            "role": record["role"],
            "devices": record["plan"]["devices"],
            "port": record["port"],
            "argv": record["plan"]["argv"],
            "env": record["plan"]["env"],
            "layers": record["plan"]["layers"],
        }
        for record in records
    ]
    return cast("ServicePlan", {**records[0]["plan"], "instances": instances})
