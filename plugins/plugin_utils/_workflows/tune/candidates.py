"""Plan a candidate, as a release that is measured and never kept."""

from __future__ import annotations

import dataclasses
import json
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ....module_utils._contract.errors import AscendError
from ..._catalog.catalog import table
from ..._plan import host_plan
from ..._plan.digest import digest
from ..._plan.model.cache import STEP_TOKENS
from ..._plan.needs import lacks_something
from ..._settings import serve_args, values
from ..._settings.settings import ServiceSettings, Settings
from .search import TUNED_FLAGS

if TYPE_CHECKING:
    from ....module_utils._contract.facts import Facts
    from ....module_utils._contract.orders import Order
    from ....module_utils._contract.records import Record
    from .types import Candidate, Knobs

_FIRST_PORT = 18000  # apart from the services', so that no client or gateway reaches a candidate
_NOT_COMPARED = ("--port", "--host")


def baseline_of(service: ServiceSettings) -> Candidate:
    return {"goal": service.goal, "args": {}, "change": "the inventory as it is", "move": "", "frees": False}


def recipe() -> Candidate:
    """Return the throughput goal, free of the user's values for what is tuned."""
    return {"goal": "throughput", "args": {}, "change": "the recipe for throughput", "move": "", "frees": True}


def settings_of(service: ServiceSettings, candidate: Candidate) -> ServiceSettings:
    """Return the service as it would be with the candidate in the inventory."""
    given = {name: value for name, value in service.args.items() if not (candidate["frees"] and name in TUNED_FLAGS)}
    args = serve_args.merge(given, candidate["args"], keep_removals=True)
    devices = service.devices
    if devices and all(name in candidate["args"] for name in TUNED_FLAGS[:2]):
        count = math.prod(args[name] for name in TUNED_FLAGS[:2])
        devices = devices[:count]  # if those are too few, the plan refuses
    return dataclasses.replace(service, goal=candidate["goal"], args=args, devices=devices)


@dataclass(frozen=True)
class CandidatePlanner:
    settings: Settings  # with the one service that stands in for the candidates
    facts: Facts
    user: str

    def order_for(self, candidate: Candidate) -> Order:
        """Raise what rules the candidate out."""
        facts = self.facts
        taken = {
            *facts["system"]["listening"],
            *(port for claim in facts["claims"].values() for port in claim["ports"]),
        }
        port = next(port for port in range(_FIRST_PORT, 65536) if port not in taken)
        service = dataclasses.replace(settings_of(self.settings.services[0], candidate), listen="127.0.0.1", port=port)
        plan = host_plan.plan(dataclasses.replace(self.settings, services=[service]), facts, self.user)
        if plan["blockers"] or lacks_something(plan):
            raise AscendError(" ".join(plan["blockers"]) or "The host lacks the engine or the weights.", "blocked")
        if service.split:  # its decoder stands for it, since that sets the pace
            decoder = next(each for each in plan["orders"] if each["record"]["role"] == "decode")
            return {**decoder, "rollout": plan["rollouts"][0]}
        return {**plan["orders"][0], "operation": "deploy"}


def knobs_of(record: Record) -> Knobs:
    flags = record["flags"]

    def number(name: str, default: int) -> int:
        return values.length(name, flags.get(f"--{name}", default), decimal_lower_case=True)

    extra, speculation = (json.loads(flags.get(f"--{name}-config") or "{}") for name in ("additional", "speculative"))
    keys = [key for rule in table("speed")["rules"] for key in rule["args"].get("additional-config", {})]
    compared = {name: value for name, value in flags.items() if name not in _NOT_COMPARED}
    layout = [number(name, 1) for name in TUNED_FLAGS[:2]]
    return {
        "tp": layout[0],
        "dp": layout[1],
        "batch": number("max-num-seqs", 256),
        "step_tokens": number("max-num-batched-tokens", STEP_TOKENS),
        "draft_tokens": speculation.get("num_speculative_tokens"),
        "switches": {key: bool(extra[key]) for key in keys if key in extra},
        "command": digest({"--data-parallel-size": "1", **compared}),
    }
