"""Which hosts, and which of their cards, each side of a split has."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .....module_utils._contract.errors import AscendError
from .....module_utils._store.nodes import describe_node
from .....module_utils._system.text import listing
from ...._settings.settings import ServiceSettings
from ...._settings.split import SIDES, Side

if TYPE_CHECKING:
    from .....module_utils._contract.clusters import NodeFacts
    from .....module_utils._contract.facts import Facts
    from ...._settings.split import SideName


@dataclass(frozen=True)
class Territory:
    """What one side may use."""

    side: Side
    hosts: list[str]
    devices: list[int] | None
    cards: int  # on each host
    most_cards: int  # for sizes that the user has given, which may take more than half of a shared host
    why: str


def nodes_for(service: ServiceSettings, facts: Facts) -> dict[str, NodeFacts]:
    """Return the hosts of the split. On one host alone, the instances talk over loopback."""
    if len(facts["nodes"]) > 1 or (facts["nodes"] and facts["host"] not in facts["nodes"]):
        return facts["nodes"]
    records = [each["proven"] for each in facts["instances"].values() if each["proven"]]
    own = [each for each in records if each["service"] == service.name]
    return {facts["host"]: describe_node(own, facts["claims"], facts["system"]["listening"], "127.0.0.1", "lo")}


def divide(service: ServiceSettings, nodes: dict[str, NodeFacts], own_cards: int) -> dict[SideName, Territory]:
    sides, names = service.split or {}, list(nodes)
    if len({each["board"] for each in nodes.values() if "board" in each}) > 1:
        found = listing(f"{name} is an {each.get('board')}" for name, each in nodes.items())
        raise AscendError(
            f"The cache moves only between boards of one kind, but {found}. Use equal hosts.", "nodes_differ"
        )
    for stranger in (host for side in sides.values() for host in side.hosts if host not in names):
        raise AscendError(f"vllm_split names {stranger}, which is not in the group of vllm_cluster.", "bad_input")
    named = {name: sides[name].hosts for name in SIDES}
    rest = [host for host in names if not any(host in each for each in named.values())] or names
    # Decoding takes the longer time, so it gets the odd host.
    halves = {"prefill": names[: max(1, len(names) // 2)], "decode": names[len(names) // 2 :]}
    hosts = {name: named[name] or (rest if any(named.values()) else halves[name]) for name in SIDES}
    is_shared = bool(set(hosts["prefill"]) & set(hosts["decode"]))
    pool = service.devices or list(range(min(each.get("cards", own_cards) for each in nodes.values())))
    if is_shared and set(sides["prefill"].devices or ()) & set(sides["decode"].devices or ()):
        raise AscendError(
            "The two sides of vllm_split name the same cards of one host. Give each its own.", "bad_input"
        )
    found_sides = {}
    for name, other in zip(SIDES, reversed(SIDES), strict=True):
        share = pool
        if is_shared:
            middle, theirs = len(pool) // 2, sides[other].devices
            share = (
                [each for each in pool if each not in theirs]
                if theirs
                else pool[:middle]
                if name == "prefill"
                else pool[middle:]
            )
        devices = sides[name].devices or (share if service.devices else None)
        if not (devices or share):
            raise AscendError(f"A split needs cards for both sides, and none is left for {name}.", "too_large")
        why = (
            "as you asked"
            if named[name]
            else "the two sides share it"
            if is_shared
            else "each side gets half of the hosts, or the rest"
        )
        found_sides[name] = Territory(
            sides[name], hosts[name], devices, len(devices or share), len(devices or pool), why
        )
    return found_sides
