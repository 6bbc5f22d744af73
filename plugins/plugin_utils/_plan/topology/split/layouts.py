"""Choose the parallel sizes of one side. Every host chooses from the same inputs, so all come to the same."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .....module_utils._contract.errors import AscendError
from .....module_utils._system.text import counted
from ...._settings import values
from ...instance import InstanceSettings
from ...model.model import Model
from ...resources.sizing import valid_sizes
from ..goals import Goal
from .hosts import Territory

if TYPE_CHECKING:
    from .....module_utils._contract.facts import Facts
    from .....module_utils._contract.records import SideLayout

TP, DP, LOCAL_DP = "tensor-parallel-size", "data-parallel-size", "data-parallel-size-local"


@dataclass(frozen=True)
class Chooser:
    settings: InstanceSettings  # of the side, before it has any sizes but the user's
    territory: Territory
    model: Model
    facts: Facts
    fills: bool  # it uses all its cards, instead of the fewest
    takes_whole_cards: bool

    def size(self, flag: str) -> int | None:
        given = self.settings.args.get(flag)
        return values.integer(f"--{flag} of {self.settings.role}", given) if given else None

    @property
    def stages(self) -> int:
        return (self.size("pipeline-parallel-size") or 1) * (self.size("prefill-context-parallel-size") or 1)

    def cards_of(self, layout: SideLayout) -> int:
        """Return the cards of one instance on one host."""
        return layout["tp"] * self.stages * layout["local_dp"]

    def replicas_of(self, layout: SideLayout) -> int:
        """Return the instances on each host. Copies of a dense model share nothing, so each is an instance."""
        cards = self.cards_of(layout)
        claimed = cards + cards % 2 if self.takes_whole_cards else cards
        most = self.territory.cards // claimed if self.fills and not self.model.geometry.experts else 1
        return self.territory.side.replicas or max(1, most)

    def with_layout(self, layout: SideLayout) -> InstanceSettings:
        sizes = {TP: layout["tp"], **({DP: layout["dp"], LOCAL_DP: layout["local_dp"]} if layout["dp"] > 1 else {})}
        args = {name: value for name, value in self.settings.args.items() if name not in (DP, LOCAL_DP)}
        return dataclasses.replace(self.settings, args={**args, **sizes})

    def has_room_for(self, layout: SideLayout) -> bool:
        hosts, needed = len(self.territory.hosts), self.cards_of(layout) * (self.territory.side.replicas or 1)
        room = self.territory.most_cards if self.size(TP) else self.territory.cards
        return needed <= room and hosts % (layout["dp"] // layout["local_dp"]) == 0

    def _tensor_sizes(self, prefill_tp: int | None) -> list[int]:
        given, room = self.size(TP), self.territory.cards // (self.territory.side.replicas or 1)
        if given:
            return [given]
        sizes = [size for size in valid_sizes(self.model) if size <= room]
        if prefill_tp:
            # The experts of a decoder are spread over all its ranks, so it needs no more than the attention does.
            sizes = [size for size in sizes if prefill_tp % size == 0]
            return sizes[::-1] if self.fills and not self.model.geometry.experts else sizes
        return Goal(self.settings, self.facts).tensor_sizes(room) if self.fills else sizes

    def _candidates(self, prefill_tp: int | None) -> Iterator[SideLayout]:
        dp, experts, hosts = self.size(DP), self.model.geometry.experts, len(self.territory.hosts)
        cards = self.territory.most_cards if dp and self.size(TP) else self.territory.cards
        for span in (
            [1] if dp or not (experts and self.fills) else [each for each in range(1, hosts + 1) if hosts % each == 0]
        ):
            for tp in self._tensor_sizes(prefill_tp):
                room = cards // (self.territory.side.replicas or 1) // (tp * self.stages)
                if dp:
                    possible = [
                        each for each in range(room, 0, -1) if dp % each == 0 and self.size(LOCAL_DP) in (None, each)
                    ]
                    if possible:
                        yield {"tp": tp, "dp": dp, "local_dp": possible[0]}
                else:
                    counts = range(room if experts and self.fills else 1, 0, -1)
                    local = next((each for each in counts if experts % (each * span * tp) == 0), 1)
                    yield {"tp": tp, "dp": local * span, "local_dp": local}

    def choose(
        self, is_shortened: Callable[[InstanceSettings], bool], prefill_tp: int | None, multiple_of: int
    ) -> SideLayout:
        """Return the first layout that holds the whole context, or else one that holds a shorter one."""
        shortened, role, territory = [], self.settings.role, self.territory
        refusal = AscendError(
            f"The sizes in its args do not fit on {counted(len(territory.hosts), 'host')} with "
            f"{counted(territory.cards, 'card')} for it on each. Change the sizes, the replicas or the hosts.",
            "bad_input",
        )
        for layout in self._candidates(prefill_tp):
            if not self.has_room_for(layout) or (layout["tp"] % multiple_of and not self.size(TP)):
                continue
            try:
                if not is_shortened(self.with_layout(layout)):
                    return layout
                shortened.append(layout)
            except AscendError as error:
                refusal = error
        if not shortened:
            raise AscendError(f"The {role} side cannot be planned. {refusal}", refusal.cause)
        return shortened[0]
