"""Join the orders for several instances of a service into a rollout, which the host carries out as one change."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....module_utils._store import names
from ..topology import topology
from .orders import unit_for

if TYPE_CHECKING:
    from ....module_utils._contract.facts import HostFacts
    from ....module_utils._contract.orders import Order
    from ....module_utils._contract.rollouts import RolloutOrder

_STARTS, _ENDS = ("deploy", "rollback"), ("remove", "retire")


def rollout_for(service: str, orders: list[Order], host: HostFacts) -> RolloutOrder | None:
    """Return None if at most a lone instance changes, which needs no more than its own trial."""
    states = host["instances"]
    starting: list[Order] = [{**order, "diff": []} for order in orders if order["operation"] in _STARTS]
    ending = [order["id"] for order in orders if order["operation"] in _ENDS]
    members = names.in_order([*{*topology.proven_ids(service, states), *(order["id"] for order in starting)}])
    if len(members) < 2 or not (starting or ending):
        return None
    replaced = [order["replaces"] for order in starting if "replaces" in order]
    serving = [order for order in starting if states[order["id"]]["status"].get("phase") == "serving"]
    idle = [order for order in starting if order not in serving]
    record = next(order["record"] for order in orders if "record" in order)
    proven = {each: states[each]["proven"] for each in members}
    return {
        "id": names.rollout_id(service),
        "service": service,
        "unit": unit_for(names.rollout_id(service), record, host),
        "bases": {key: each["id"] if each else None for key, each in proven.items()},
        "ends_first": [each for each in ending if each not in replaced],
        # Instances that serve nobody start together, and first, so that they can stand in for the others.
        "batches": [batch for batch in (idle, *([order] for order in serving)) if batch],
        "ends_last": replaced,
        "removes": [order["id"] for order in orders if order["operation"] == "remove"],
        "drain_timeout": record["limits"].get("drain_timeout", 0),
    }


def members_of(rollout: RolloutOrder) -> list[str]:
    """Return the instances whose orders the rollout carries out."""
    return [
        *rollout["ends_first"],
        *(order["id"] for batch in rollout["batches"] for order in batch),
        *rollout["ends_last"],
    ]
