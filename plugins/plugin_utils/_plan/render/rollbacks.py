"""The orders that take a service back to what it was before its last change."""

from __future__ import annotations

import ipaddress
from typing import TYPE_CHECKING

from ....module_utils._contract.errors import AscendError
from ....module_utils._store import names
from ....module_utils._system.text import listing
from ..topology import topology
from .orders import unit_for

if TYPE_CHECKING:
    from ....module_utils._contract.facts import HostFacts, InstanceFacts
    from ....module_utils._contract.orders import Order
    from ....module_utils._contract.rollouts import LastRollout


def last_rollout(service: str, host: HostFacts) -> LastRollout | None:
    state = host["instances"].get(names.rollout_id(service))
    return state["last_rollout"] if state else None


def orders_for(service: str, host: HostFacts) -> list[Order]:
    states, ids = host["instances"], topology.deployed_ids(service, host["instances"])
    note = last_rollout(service, host)
    present = {key: record["id"] for key in ids if (record := states[key]["proven"])}
    before = note["before"] if note and note["after"] == present else None
    if before is None and any("split" in (states[key]["proven"] or {}) for key in ids):
        before = {}  # this host had no part in the last change of the split
    coming = ids if before is None else [key for key in before if before[key]]
    going = [key for key in before or {} if key not in coming]
    if before and not any(before.values()) and not _spans_hosts(states, ids) and len(going) == len(present):
        raise AscendError(f"The service {service} has no earlier release to go back to.", "absent")
    lacking = [key for key in coming if key not in states or not states[key]["previous"]]
    if lacking and len({*ids, *coming}) > 1:
        message = f"{listing(lacking)} has no earlier release to go back to. Deploy the earlier settings instead."
        raise AscendError(message, "absent")
    orders: list[Order] = []
    for key in names.in_order([*{*ids, *coming}]):
        order: Order = {"id": key, "service": service, "operation": "retire" if key in going else "keep"}
        record = states[key]["previous" if key in coming else "proven"]
        if key in coming:
            order["operation"] = "rollback"
        if record and key not in going:
            order.update({"record": record, "unit": unit_for(key, record, host)})
        for other in going:
            if key in coming and (other == names.id_beside(key) or key == names.id_beside(other)):
                order["replaces"] = other
        orders.append(order)
    return orders


def _spans_hosts(states: dict[str, InstanceFacts], ids: list[str]) -> bool:
    """Return whether other hosts may have what the service was before."""
    places = [record["split"] for key in ids if (record := states[key]["proven"]) and "split" in record]
    return any(not ipaddress.ip_address(each["address"]).is_loopback for each in places)
