"""The ports of all instances of a split, on all its hosts."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .....module_utils._contract.errors import AscendError
from ...._catalog.catalog import table

if TYPE_CHECKING:
    from .....module_utils._contract.clusters import NodeFacts


@dataclass
class Range:
    """Ports that follow each other, and are free on all the hosts that need them."""

    use: str
    instance: str
    hosts: list[str]
    length: int = 1
    first: int = field(default=0, compare=False)

    @property
    def ports(self) -> range:
        return range(self.first, self.first + self.length)


def assign(ranges: list[Range], nodes: dict[str, NodeFacts], reserved: set[int]) -> None:
    """Give each range its ports. Those that are in use already are settled first, so they never move."""
    taken = {name: {*node["taken"], *reserved} for name, node in nodes.items()}

    def take(each: Range, first: int) -> bool:
        wanted = set(range(first, first + each.length))
        if any(wanted & taken[host] for host in each.hosts):
            return False
        each.first = first
        for host in each.hosts:
            taken[host] |= wanted
        return True

    for each in ranges:
        kept = nodes[each.hosts[0]]["split"].get(each.instance)
        if kept and each.use in kept["ports"] and kept["ports"][each.use][1] == each.length:
            take(each, kept["ports"][each.use][0])
    for name, node in nodes.items():  # the earlier releases keep their claims until the change is proven
        earlier = (pair for place in node["split"].values() for pair in place["ports"].values())
        taken[name] |= {port for first, length in earlier for port in range(first, first + length)}
    for each in ranges:
        starts = range(table("split")["first_ports"][each.use], 65536 - each.length)
        if not each.first and not any(take(each, first) for first in starts):
            raise AscendError(
                f"There are no {each.length} free ports in a row for {each.instance}. Free some.", "port_in_use"
            )
