"""Plan a host: turn its facts and settings into an order for each instance."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from ...module_utils._contract.errors import AscendError
from ...module_utils._store.records import apis_of
from ...module_utils._system import ranks
from .._settings.settings import ServiceSettings, Settings
from . import readiness
from .allocator import Allocator, following_sibling
from .engine import environment
from .instance import InstanceSettings
from .instance_plan import InstancePlanner
from .model.variants import variants_of
from .render import rollouts
from .resources import ports
from .resources.cards import Cards
from .runtimes import runtimes
from .topology import replicas, topology
from .topology.split import split

if TYPE_CHECKING:
    from ...module_utils._contract.facts import Facts, InstanceFacts
    from ...module_utils._contract.records import Record
    from ...module_utils._contract.rollouts import RolloutOrder
    from .types import InstanceSummary, Plan, ServicePlan


def require_model(service: ServiceSettings) -> None:
    if not service.model:
        raise AscendError("vllm_model is not set. Give the model's name, or its folder on the host.", "bad_input")


def require_usable(settings: Settings) -> None:
    """Refuse settings that no host could serve."""
    for service in (each for each in settings.services if each.state == "started"):
        runtimes.require_consistent(service, settings)
        replicas.require_possible(service, settings)
        split.require_possible(service, settings)
        require_model(service)


def plan(settings: Settings, facts: Facts, user: str) -> Plan:
    require_usable(settings)
    started = [service for service in settings.services if service.state == "started"]
    if started:
        readiness.require_chips(settings, facts)
    splits = _splits(started, facts)
    instances = {
        each.name: splits[each.name].instances() if each.name in splits else topology.instances_of(each, facts)
        for each in started
    }
    everyone = [instance for each in instances.values() for instance in each]
    facts = {
        **facts,
        "instances": {
            **{each.id: _never_deployed(each.id, facts) for each in everyone if each.id not in facts["instances"]},
            **facts["instances"],
        },
    }
    planner = Allocator(settings, facts, user, everyone, splits)
    # Named cards and kept ones are settled before the plan chooses any. What is left goes to the goals.
    ordered = sorted(
        everyone,
        key=lambda each: (
            each.role == "router",
            each.devices is None,
            each.id not in facts["claims"],
            each.goal != "fit" and not each.place,
        ),
    )
    for at, instance in enumerate(ordered):
        planner.add(instance, later=ordered[at + 1 :])
    planner.advise(ordered)
    all_orders, services, joint = [], [], None
    all_rollouts: list[RolloutOrder] = []
    for service in settings.services:
        own = [planner.orders[each.id] for each in instances.get(service.name, [])] + planner.end(service)
        all_orders += own
        records = [order["record"] for order in own if "record" in order]
        services += [_service_plan(records)] if records else []
        if service.state == "started" and all(order["operation"] != "fetch" for order in own):
            own_joint = rollouts.joint_for(service.name, own, facts, facts["nodes"], facts["host"])
            rollout = None if own_joint else rollouts.rollout_for(service.name, own, facts)
            all_rollouts, joint = all_rollouts + ([rollout] if rollout else []), joint or own_joint
            if own_joint and len(settings.services) > 1:
                message = f"{service.name} is a split on several hosts, which changes in a run of its own."
                raise AscendError(f"{message} Set vllm_name={service.name}.", "bad_input")
    blockers = planner.blockers + (readiness.host_blockers(started, facts) if started else [])
    return {
        **planner.needs.as_plan(
            blockers, [*dict.fromkeys(planner.warnings), *readiness.host_warnings(settings, facts)]
        ),
        "services": services,
        "orders": all_orders,
        "rollouts": all_rollouts,
        "joint": joint,
        "needs_nginx": not facts["system"]["has_nginx"] and any(each.role == "router" for each in everyone),
        "weights": {service["name"]: service["model"] for service in services},
    }


def _splits(services: list[ServiceSettings], facts: Facts) -> dict[str, split.Split]:
    """Work out each split whose model is known."""
    empty = Cards({each["index"]: each for each in facts["npus"]["devices"]}, {}, [], [], [])
    quiet: Facts = {**facts, "system": {**facts["system"], "listening": []}}  # only the size is being tried

    def is_shortened(side: InstanceSettings) -> bool:
        return InstancePlanner(side, following_sibling(side, quiet), empty, {}).plan().is_shortened

    splits, reserved = {}, {port for service in services for port in replicas.ports_of(service) if not facts["nodes"]}
    for service in (each for each in services if each.split and variants_of(each, facts)):
        splits[service.name] = split.Split(service, facts, is_shortened, reserved)
        reserved |= {
            port for each in splits[service.name].instances() if each.place for port in ports.of_place(each.place, 0)
        }
    return splits


def _never_deployed(instance_id: str, facts: Facts) -> InstanceFacts:
    """Return the state of an instance whose id was not known when the host was read. The host checks it again."""
    other_id, other = next(iter(facts["instances"].items()))
    return {
        "proven": None,
        "previous": None,
        "last_rollout": None,
        "supervisor": None,
        "exists": False,
        "on_trial": False,
        "enabled": False,
        "guarded": False,
        "unit_is_foreign": False,
        "status": {},
        "files": {},
        "damaged": [],
        "drop_ins": [],
        "data_home": None,
        "unit": "",
        "unit_path": instance_id.join(other["unit_path"].rsplit(other_id, 1)),
    }


def _service_plan(records: list[Record]) -> ServicePlan:
    url = min(records, key=lambda each: each["role"] != "router")["plan"]["url"]
    return cast(
        "ServicePlan",
        {**records[0]["plan"], "url": url, "instances": [each for record in records for each in _summaries(record)]},
    )


def _summaries(record: Record) -> list[InstanceSummary]:
    """Describe an instance. With external data parallelism, each of its ranks has an entry."""
    plan = record["plan"]
    whole: InstanceSummary = {
        "id": record["name"],
        "role": record["role"],
        "devices": plan["devices"],
        "port": record["port"],
        "argv": plan["argv"],
        "env": plan["env"],
        "layers": plan["layers"],
    }
    if "split" not in record or "--data-parallel-external-lb" not in record["flags"]:
        return [whole]
    commands = ranks.commands(plan["argv"], plan["env"].get(environment.VISIBLE))
    size = len(plan["devices"]) // len(commands)
    return [
        {
            **whole,
            "id": name,
            "devices": plan["devices"][at * size :][:size],
            "port": record["port"] + at,
            "argv": argv,
            "env": {**plan["env"], **env},
        }
        for at, (name, (argv, env)) in enumerate(zip(apis_of(record), commands, strict=True))
    ]
