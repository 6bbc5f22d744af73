"""Decide a service's cards, tensor-parallel size and context length together."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ....module_utils._contract.errors import AscendError
from ....module_utils._npu import occupancy
from ....module_utils._system.text import cards as name_cards
from ....module_utils._system.text import counted
from ..._catalog.catalog import table
from ..model.memory import Budget
from ..model.model import Model
from ..notes import Notes
from .cards import Cards
from .sizing import SHORTEST_CONTEXT, Layout, Sizer

if TYPE_CHECKING:
    from ....module_utils._contract.npus import Holder


@dataclass
class Placement:
    layout: Layout
    indexes: list[int]
    budget: Budget
    length: int
    to_kill: list[Holder] = field(default_factory=list)
    is_shortened: bool = False


@dataclass
class Placer:
    sizer: Sizer
    cards: Cards
    notes: Notes
    proven_length: int | None = None  # that its present cards are known to hold

    def place(self, models: list[Model], keep: bool, visible: int | None) -> Placement:
        """Choose the cards and the context.

        `keep` says that the settings are those that chose its present cards. `visible` is how many cards the user's
        ASCEND_RT_VISIBLE_DEVICES lists, which may be more than the ranks use.
        """
        settings, named = self.sizer.settings, self.sizer.settings.devices
        occupancy.require_known(named or [], list(self.cards.devices.values()), "vllm_devices")
        layouts = self.sizer.layouts(models, len(named) if named and not visible else None, self.notes)
        if visible:
            layouts = self._widened(layouts, len(named) if named else visible)
        if settings.like:
            layouts = [each for each in layouts if each.count == len(settings.like["plan"]["devices"])] or layouts
        self._require_length_allowed(models[0])
        own = self.cards.own
        if keep and own and set(own) <= set(self.cards.free) and (not named or settings.on_busy == "select"):
            kept = self._on_own_cards([each for each in layouts if each.count == len(own)])
            if kept:
                return self._explained(kept, "the service has them already")
        proven = self.proven_length and named == own and self._on_own_cards(layouts)
        ideal = proven or self._best(layouts, named or list(self.cards.devices)) or self._too_large(layouts, named)
        if named:
            return self._on_named_cards(ideal, named)
        available = self._best(layouts, self.cards.free)
        patient = settings.on_busy in ("wait", "kill")
        if available and (available.length >= ideal.length or not patient):
            return self._explained(available, "free, and next to each other" if len(available.indexes) > 1 else "free")
        if len(self.cards.free) >= ideal.layout.count and settings.force:
            forced = self._at(ideal.layout, self.cards.pick(self.cards.free, ideal.layout.count), ideal.length)
            return self._explained(forced, "free")
        need = f"The model needs {counted(ideal.layout.count, 'card')} ({self._numbers(ideal)})."
        return self._when_busy(
            ideal, self.cards.cheapest_to_clear(ideal.layout.count), f"{need}\n{self.cards.describe()}"
        )

    def _on_own_cards(self, layouts: list[Layout]) -> Placement | None:
        if self.proven_length and layouts:
            return self._at(layouts[0], self.cards.own, self.proven_length)
        return self._best(layouts, self.cards.own)

    def _widened(self, layouts: list[Layout], count: int) -> list[Layout]:
        fitting = [Layout(each.model, each.tp, count) for each in layouts if each.count <= count]
        if not fitting:
            raise AscendError(
                f"ASCEND_RT_VISIBLE_DEVICES in vllm_env lists {counted(count, 'card')}, but the service needs "
                f"{layouts[0].count}. Remove it; vllm_devices names the cards.",
                "bad_input",
            )
        return fitting

    def _require_length_allowed(self, model: Model) -> None:
        asked, limit = self.sizer.asked_length(), model.context_limit(self.sizer.version)
        if asked and limit and asked > limit and "VLLM_ALLOW_LONG_MAX_MODEL_LEN" not in self.sizer.settings.env:
            self.notes.refuse_unless_forced(
                f"A context of {asked:,} tokens is asked for, but the model's limit is {limit:,}. "
                "Lower it, or extend the model with RoPE scaling and a larger max_position_embeddings, both through "
                "hf-overrides in vllm_args."
            )

    def _at(self, layout: Layout, indexes: list[int], length: int | None = None) -> Placement:
        budget = self.sizer.budget(layout, [self.cards.devices[index] for index in indexes])
        return Placement(layout, indexes, budget, length or self.sizer.target_length(layout.model)[0])

    def _best(self, layouts: list[Layout], pool: list[int]) -> Placement | None:
        """Return the smallest layout that holds the whole context; failing that, the one that holds the most."""
        sizes = sorted({self.cards.devices[index]["memory_total_mb"] for index in pool})
        pools = [[index for index in pool if self.cards.devices[index]["memory_total_mb"] >= size] for size in sizes]
        picks = [(layout, self.cards.pick(each, layout.count)) for layout in layouts for each in pools]
        options = [self._at(layout, indexes) for layout, indexes in picks if indexes]
        requests = self.sizer.settings.concurrency
        for option in options:
            if option.budget.holds(option.length, requests):
                return option
        if self.sizer.asked_length():
            return None
        for option in options:
            option.length = option.budget.longest(option.length, requests)
        return max((each for each in options if each.length >= SHORTEST_CONTEXT), key=lambda e: e.length, default=None)

    def _too_large(self, layouts: list[Layout], named: list[int] | None) -> Placement:
        pool = named or sorted(self.cards.devices)
        possible = [layout for layout in layouts if layout.count <= len(pool)]
        if not possible:
            message = f"The service needs {counted(layouts[0].count, 'card')}, and this host has {len(pool)}."
            raise AscendError(f"{message} Use a smaller split of the model, or lower the parallel sizes.", "too_large")
        largest = self._at(possible[-1], self.cards.pick(pool, possible[-1].count))
        longest = largest.budget.longest(min(largest.length, 2**21), self.sizer.settings.concurrency)
        tried = table("chips")[largest.budget.cache.family].get("longest_tried_context")
        if tried and longest and largest.length > tried:
            advice = f"Way out: {self._way_to_context(min(longest, tried))}."
            self.notes.refuse_unless_forced(f"{_describe_mask(largest)} That does not fit. {advice}", "too_large")
            return largest
        ways = (
            ["give more cards in vllm_devices, or unset it"] if named and len(named) < len(self.cards.devices) else []
        )
        ways += ["raise or unset tensor-parallel-size"] if self.sizer.size_flag("tensor-parallel-size") else []
        ways += [self._way_to_context(longest)] if longest else []
        ways += ["lower vllm_concurrency"] if self.sizer.settings.concurrency > 1 else []
        self.notes.refuse_unless_forced(
            f"The model is too large for {counted(largest.layout.count, 'card')}: {self._numbers(largest)}.\n"
            f"Ways out: {'; '.join([*ways, 'use quantized weights or a smaller model'])}.",
            "too_large",
        )
        return largest

    def _way_to_context(self, length: int) -> str:
        has_flag = self.sizer.settings.args.get("max-model-len") not in (None, "auto", "-1", -1)
        return f"set --max-model-len {length} in vllm_args" if has_flag else f"set vllm_context={length}"

    def _numbers(self, placement: Placement) -> str:
        budget, length = placement.budget, placement.length
        text = (
            f"each card may use {budget.utilization * budget.total_gib:.1f} of {budget.total_gib:.1f} GiB, the weights "
            f"take {budget.weights_gib:.1f} and the reserve {budget.overhead_gib(length):.1f}"
        )
        if not budget.has_cache:
            return text
        requests = self.sizer.settings.concurrency
        needed = budget.cache.request_gib(length) * requests
        cache = max(0.0, budget.cache_gib(length))
        load = f"{counted(requests, 'request')} of {length:,} tokens"
        return f"{text}; that leaves {cache:.1f} for the cache, with {needed:.1f} needed for {load}"

    def _on_named_cards(self, ideal: Placement, named: list[int]) -> Placement:
        busy = [self.cards.busy[index] for index in named if index in self.cards.busy]
        if busy and all(card["causes"] == ["health"] for card in busy) and self.sizer.settings.on_busy == "fail":
            self.notes.refuse_unless_forced(self.cards.describe(named) + " Choose others in vllm_devices.", "busy")
            busy = []
        if not busy:
            return self._explained(ideal, "set by vllm_devices")
        others = self._best([ideal.layout], self.cards.free) if self.sizer.settings.on_busy == "select" else None
        if others:
            self.notes.warnings.append(f"{occupancy.describe_busy(busy)} Taking {name_cards(others.indexes)} instead.")
            return self._explained(others, "those in vllm_devices are busy, and vllm_on_busy is select")
        return self._when_busy(ideal, named, self.cards.describe(named))

    def _when_busy(self, ideal: Placement, to_clear: list[int], situation: str) -> Placement:
        policy = self.sizer.settings.on_busy
        if policy != "kill":
            enough_free = len(self.cards.free) >= ideal.layout.count and policy == "fail"
            ways = (
                "vllm_devices, or vllm_on_busy to select, wait or kill"
                if enough_free
                else "vllm_on_busy to wait or kill"
            )
            advice = "" if policy == "wait" else f" Set {ways}."
            raise AscendError(situation + advice, "wait" if policy == "wait" else "busy")
        to_kill = [self.cards.to_kill(index) for index in to_clear]
        if not to_clear or None in to_kill:
            raise AscendError(
                f"{situation}\nKilling cannot free them: it does not help against bad health, memory without a "
                "visible process, another service's claim, or a container that would keep the card mapped. "
                "Stop that container or service yourself, or use other cards.",
                "busy",
            )
        placement = self._at(ideal.layout, to_clear, ideal.length)
        placement.to_kill = list({each["pid"]: each for group in to_kill for each in group or []}.values())
        return self._explained(placement, "vllm_on_busy is kill")

    def _explained(self, placement: Placement, why_these: str) -> Placement:
        layout, settings = placement.layout, self.sizer.settings
        target, why_length = self.sizer.target_length(layout.model)
        if self.sizer.size_flag("tensor-parallel-size"):
            why_size = settings.from_topology.get("tensor-parallel-size", "set in vllm_args")
        elif layout.model.files["sharded_tp"]:
            why_size = "the weights are pre-split for it"
        else:
            why_size = "all of vllm_devices are used" if settings.devices else "the smallest valid size that fits"
        if placement.length < target:
            placement.is_shortened = True
            why_length = f"shortened from {target:,}, which no tensor-parallel size on these cards holds"
            self.notes.warnings.append(f"The context is {placement.length:,} tokens, {why_length}.")
        tried = table("chips")[placement.budget.cache.family].get("longest_tried_context")
        if tried and placement.length > tried:
            self.notes.warnings.append(
                f"{_describe_mask(placement)} Building it takes more, and upstream's recipes stop at {tried:,} tokens. "
                f"If the start runs out of memory, {self._way_to_context(tried)}."
            )
        estimated = "; the weights are estimated from config.json" if layout.model.is_estimated else ""
        self.notes.explain(name_cards(placement.indexes), why_these)
        self.notes.explain(f"--tensor-parallel-size {layout.tp}", f"{why_size} ({self._numbers(placement)}{estimated})")
        self.notes.explain(f"--max-model-len {placement.length}", why_length)
        return placement


def _describe_mask(placement: Placement) -> str:
    return (
        f"On this chip the attention mask grows with the square of the context: for {placement.length:,} tokens it "
        f"takes {placement.budget.mask_gib(placement.length):.1f} GiB on every card."
    )
