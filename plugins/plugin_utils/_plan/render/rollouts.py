"""Join the orders for several instances of a service into a rollout, which the host carries out as one change."""

from __future__ import annotations

import ipaddress
from typing import TYPE_CHECKING

from ....module_utils._store import names
from ....module_utils._store.records import is_side, is_worker, orders_of
from ..topology import topology
from .orders import unit_for

if TYPE_CHECKING:
    from ....module_utils._contract.clusters import NodeFacts
    from ....module_utils._contract.facts import HostFacts
    from ....module_utils._contract.orders import Order
    from ....module_utils._contract.records import SplitRecord
    from ....module_utils._contract.rollouts import RolloutOrder
    from ..types import Joint

_STARTS, _ENDS = ("deploy", "rollback"), ("remove", "retire")


def places_of(service: str, orders: list[Order], host: HostFacts) -> list[SplitRecord]:
    """Return the places in a split that the service's instances are going to have here, and those that they have."""
    records = [order.get("record") for order in orders]
    records += [host["instances"][each]["proven"] for each in topology.proven_ids(service, host["instances"])]
    return [record["split"] for record in records if record and "split" in record]


def rollout_for(service: str, orders: list[Order], host: HostFacts) -> RolloutOrder | None:
    """Return None if at most a lone instance changes, which needs no more than its own trial."""
    rollout = _rollout(service, orders, host)
    return rollout if len(rollout["bases"]) > 1 and _changes(orders) else None


def _changes(orders: list[Order]) -> bool:
    return any(order["operation"] in (*_STARTS, *_ENDS) for order in orders)


def _interrupts(orders: list[Order], host: HostFacts) -> bool:
    return _changes([each for each in orders if _is_serving(each, host)])


def _is_serving(order: Order, host: HostFacts) -> bool:
    return order["id"] in host["instances"] and host["instances"][order["id"]]["status"].get("phase") == "serving"


def joint_for(
    service: str, orders: list[Order], facts: HostFacts, nodes: dict[str, NodeFacts], name: str
) -> Joint | None:
    """Return this host's part, if the change concerns a split on several hosts. `name` is the host's own."""
    places = [
        each for each in places_of(service, orders, facts) if not ipaddress.ip_address(each["address"]).is_loopback
    ]
    theirs = [each for node in nodes.values() for each in node["split"].values()]
    if not places and not (theirs and orders):
        return None
    known = places or theirs
    clusters = [order["record"]["cluster"] for order in orders if "cluster" in order.get("record", {})]
    heads = [*(each["nodes"][0]["name"] for each in clusters), *(each["head"] for each in known)]
    return {
        "heads": [*dict.fromkeys(heads)],
        "hosts": [*dict.fromkeys([*heads, *(host for each in places for host in each.get("hosts", []))])],
        "address": nodes[name]["address"] if name in nodes else known[0]["address"],
        "port": known[0]["rollout_port"],
        "changes": _changes(orders),
        "interrupts": _interrupts([each for each in orders if not _is_router(each)], facts),
        "rollout": _rollout(service, orders, facts, is_joint=True),
    }


def _is_router(order: Order) -> bool:
    return "record" in order and order["record"]["role"] == "router"


def _rollout(service: str, orders: list[Order], host: HostFacts, is_joint: bool = False) -> RolloutOrder:
    states = host["instances"]
    starting: list[Order] = [{**order, "diff": []} for order in orders if order["operation"] in _STARTS]
    members = names.in_order([*{*topology.proven_ids(service, states), *(order["id"] for order in starting)}])
    proven = {each: states[each]["proven"] if each in states else None for each in members}
    replaced = [order["replaces"] for order in starting if "replaces" in order]
    serving = [order for order in starting if _is_serving(order, host)]
    # Instances that serve nobody start together, and first, so that they can stand in for the others.
    batches = [[order for order in starting if order not in serving], *([order] for order in serving)]
    record = next(filter(None, [*(order.get("record") for order in orders), *proven.values()]), None)
    rollout: RolloutOrder = {
        "id": names.rollout_id(service),
        "service": service,
        "trial": "",  # each sending gives it a new one
        "unit": unit_for(names.rollout_id(service), record, host) if record else "",
        "bases": {key: each["id"] if each else None for key, each in proven.items()},
        "ends_first": [each["id"] for each in orders if each["operation"] in _ENDS and each["id"] not in replaced],
        "batches": [each for each in batches if each],
        "ends_last": replaced,
        "removes": [order["id"] for order in orders if order["operation"] == "remove"],
        "drain_timeout": record["limits"].get("drain_timeout", 0) if record else 0,
    }
    if not (is_joint or places_of(service, orders, host)):
        return rollout
    # The engines start together. The router comes last, and always starts again, since its proof is that of all.
    is_rollback = not any("files" in order for order in orders)
    routers: list[Order] = [
        {
            **each,
            "operation": each["operation"] if each["operation"] in _STARTS else "start" if is_rollback else "deploy",
            "diff": [],
        }
        for each in orders
        if _is_router(each)
    ]
    engines = [each for each in starting if not _is_router(each)]
    entrances = [key for key, each in proven.items() if each and not is_side(each) and not is_worker(each)]
    wanted = {card: each["id"] for each in engines for card in each["record"]["cards"]}
    for order in engines:
        before = proven[order["id"]]
        if before and any(wanted.get(card, order["id"]) != order["id"] for card in before["cards"]):
            rollout["ends_first"].append(order["id"])  # another instance gets some of its cards
            order["base"] = None
    return {
        **rollout,
        "is_joint": True,
        "batches": [each for each in (engines, routers) if each],
        "refreshes": [
            {**each, "diff": []} for each in orders if each["operation"] == "refresh" and not _is_router(each)
        ],
        "pauses": entrances if is_joint or _interrupts([each for each in orders if not _is_router(each)], host) else [],
    }


def members_of(rollout: RolloutOrder) -> list[str]:
    """Return the instances whose orders the rollout carries out."""
    return [
        *rollout["ends_first"],
        *(order["id"] for order in orders_of(rollout)),
        *rollout["ends_last"],
        *(order["id"] for order in rollout.get("refreshes", [])),
    ]
