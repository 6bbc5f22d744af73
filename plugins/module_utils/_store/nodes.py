"""What a service has on one of its hosts, as the plans of its other hosts need to know it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .._contract.clusters import NodeFacts
    from .._contract.records import Claim, Record


def describe_node(
    records: list[Record], claims: dict[str, Claim], listening: list[int], address: str, interface: str
) -> NodeFacts:
    """Describe a node for one service, whose proven releases on it are `records`."""
    own = {port for record in records for port in claims.get(record["name"], record)["ports"]}
    return {
        "address": address,
        "interface": interface,
        "taken": sorted({*listening, *(port for claim in claims.values() for port in claim["ports"])} - own),
        "kept": next((each["cluster"] for each in records if "cluster" in each), None),
        "split": {each["name"]: each["split"] for each in records if "split" in each},
        "router_port": next((each["port"] for each in records if each["role"] == "router"), None),
    }
