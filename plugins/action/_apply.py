# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Hand a plan's orders to the host, and follow them to their end."""

from __future__ import annotations

from typing import Any

from ..module_utils._errors import AscendError
from ..module_utils._npu.occupancy import describe_process
from ..plugin_utils import _planning
from ..plugin_utils._operating import Operator
from ..plugin_utils._planner.settings import Settings

_MOST_PLANS = 4


class ActionModule(Operator):
    _VALID_ARGS = frozenset(("plan",))

    def act(self) -> dict[str, Any]:
        plan, settings = self.arguments["plan"], self.settings()
        diffs = [diff for order in plan["orders"] for diff in order["diff"]] if self._task.diff else []
        if self._task.check_mode:
            return {"changed": any(order["operation"] != "keep" for order in plan["orders"]), "diff": diffs}
        if plan["pulls"]:
            advice = "Run the role vllm_container first, or the role vllm, which does both."
            raise AscendError(f"The image {plan['pulls'][0]} is not on the host. {advice}", "no_image")
        if plan["fetches"]:
            advice = "Run the role model_weights first, or the role vllm, which does both."
            raise AscendError(f"{plan['fetches'][0]['origin']['repository']} is not on the host. {advice}", "no_model")
        tickets = self._carry_out(plan["orders"], settings)
        # Another controller got to the same cards or port first. What was confirmed is not replaced unasked.
        for _attempt in range(0 if settings.confirm else _MOST_PLANS - 1):
            stale = [ticket for ticket in tickets if ticket.get("cause") == "stale"]
            if not stale:
                break
            self.say(f"{self.host}: the host has changed since the plan, which is made again. {stale[0]['failure']}")
            plan, _facts = _planning.make_plan(self, settings, may_wait=True)
            if plan["blockers"] or plan["pulls"] or plan["fetches"]:
                break
            again = [order for order in plan["orders"] if order["name"] in [ticket["name"] for ticket in stale]]
            tickets = [ticket for ticket in tickets if ticket not in stale] + self._carry_out(again, settings)
        return {**self.outcome(tickets), "diff": diffs}

    def _carry_out(self, orders: list[dict[str, Any]], settings: Settings) -> list[dict[str, Any]]:
        self._confirm_kills([victim for order in orders for victim in order.get("kill", [])], settings)
        tickets = self.remove([order["name"] for order in orders if order["operation"] == "remove"])
        due = [order for order in orders if order["operation"] in ("deploy", "refresh", "stop")]
        for order in due:
            if order["operation"] == "deploy" and order["base"]:
                self.say(f"{self.host}: {order['name']}: restarting, because {order['why']}")
        settling = [order["name"] for order in orders if order.get("settling") and order["operation"] != "deploy"]
        tickets += self.operate(
            [{key: each for key, each in order.items() if key != "diff"} for order in due], settings
        )
        return tickets + self.follow([{"name": name, "await": "ready"} for name in settling])

    def _confirm_kills(self, victims: list[dict[str, Any]], settings: Settings) -> None:
        listed = "\n".join(f"  {describe_process(victim)}" for victim in victims)
        if any(victim["pid"] not in settings.kill_pids for victim in victims):
            pids = ",".join(str(victim["pid"]) for victim in victims)
            question = f"These processes on {self.host} hold the cards:\n{listed}\nEnd them?"
            self.confirm(question, f"To end exactly these, add -e vllm_kill_pids={pids}.")
        elif victims:
            self.say(f"{self.host}: ending, as vllm_kill_pids allows:\n{listed}")
