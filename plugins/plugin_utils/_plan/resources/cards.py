"""Which cards a service can have: now, or once it has waited or killed."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ....module_utils._npu import inventory, occupancy, selection
from ....module_utils._npu.occupancy import with_claims
from ....module_utils._store.records import is_running

if TYPE_CHECKING:
    from ....module_utils._contract.docker_objects import ContainerSummary
    from ....module_utils._contract.facts import Facts
    from ....module_utils._contract.npus import BusyCard, Device, Holder
    from ....module_utils._contract.records import Claim


@dataclass
class Cards:
    """The host's cards as one service sees them."""

    devices: dict[int, Device]
    busy: dict[int, BusyCard]
    own: list[int]
    containers: list[ContainerSummary]
    shared: list[BusyCard]  # its own cards that somebody else uses too

    @classmethod
    def seen_by(cls, name: str, facts: Facts, claims: dict[str, Claim], leaving: list[str], share: bool) -> Cards:
        """Return the cards as one instance sees them.

        Those that are `leaving` are removed first. With `share`, its own cards do not count as busy when somebody else
        is on them too.
        """
        npus = facts["npus"]
        devices = {each["index"]: each for each in npus["devices"] if each["family"] == npus["family"]}
        owners = {
            index: owner
            for owner in (name, *leaving)
            if owner in facts["claims"]
            for index, device in devices.items()
            if inventory.identity(device) in facts["claims"][owner]["cards"]
        }
        busy, shared = [], []
        for card in facts["busy"]:
            if card["index"] in owners:
                others_on_it = (
                    [] if facts["hides_processes"] else occupancy.foreign_holders(card, owners[card["index"]])
                )
                owner = owners[card["index"]]
                at_work = is_running(facts["instances"][owner]["status"])
                if not others_on_it:
                    # With its owner down, what is wrong with a card is not the owner's doing.
                    if not at_work and not card["holders"]:
                        busy.append(card)
                    continue
                card = {
                    **card,
                    "holders": others_on_it,
                    "reason": occupancy.explain(devices[card["index"]], [], others_on_it),
                }
                if share and owners[card["index"]] == name:
                    shared.append(card)
                    continue
            busy.append(card)
        others = {owner: claim for owner, claim in claims.items() if owner != name}
        taken = {card["index"]: card for card in with_claims(busy, list(devices.values()), others)}
        proven = facts["instances"][name]["proven"] if name in facts["instances"] else None
        spare = proven["spare_cards"] if proven else []
        own = sorted(
            index
            for index, owner in owners.items()
            if owner == name and inventory.identity(devices[index]) not in spare
        )
        return cls(devices, taken, own, facts["containers"], shared)

    def whole(self, indexes: list[int]) -> list[int]:
        """Return the chips together with the other dies of their cards."""
        npu_ids = {self.devices[index]["npu_id"] for index in indexes}
        return sorted(index for index, device in self.devices.items() if device["npu_id"] in npu_ids)

    def by_whole_cards(self, keeps_own: bool) -> Cards:
        """Return the view in which a die is busy whenever the other die of its card is."""
        busy = dict(self.busy)
        for index, card in self.busy.items():
            reason = f"a container gets both dies of a card, and the other die, {index}, is busy ({card['reason']})"
            for other in set(self.whole([index]) if index in self.devices else []) - set(self.own if keeps_own else []):
                busy.setdefault(other, {**card, "index": other, "reason": reason})
        return dataclasses.replace(self, busy=busy)

    @property
    def free(self) -> list[int]:
        """The free cards. Those without a device node count only on a host that has no node at all yet."""
        with_nodes = [index for index, device in self.devices.items() if device["node"]] or list(self.devices)
        return sorted(index for index in with_nodes if index not in self.busy)

    def pick(self, pool: list[int], count: int) -> list[int]:
        if len(self.own) == count and set(self.own) <= set(pool):
            return self.own
        return selection.pick(pool, count)

    def to_kill(self, index: int) -> list[Holder] | None:
        """Return the processes whose end would free the card, or None when no killing can."""
        card = self.busy.get(index)
        if not card:
            return []
        processes = [holder for holder in card["holders"] if holder["pid"]]
        pids = {holder["pid"] for holder in processes}
        # A container keeps its devices until it ends, and it is not ours to stop.
        outlives = any(
            each["running"] and occupancy.maps(each, self.devices[index]) and each["pid"] not in pids
            for each in self.containers
        )
        cannot_be_freed = outlives or {"claim", "health"} & set(card["causes"])
        return processes if processes and not cannot_be_freed and all(each["started"] for each in processes) else None

    def cheapest_to_clear(self, count: int) -> list[int]:
        costs = {index: self.to_kill(index) for index in self.devices}
        ranked = sorted((len(to_kill), index) for index, to_kill in costs.items() if to_kill is not None)
        return sorted(index for _cost, index in ranked[:count]) if len(ranked) >= count else []

    def describe(self, indexes: list[int] | None = None) -> str:
        busy = [card for index, card in self.busy.items() if indexes is None or index in indexes]
        return "\n".join(filter(None, [occupancy.describe_busy(busy), occupancy.describe_free(self.free)]))
