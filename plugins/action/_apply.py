# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Hand a plan's orders to the host, and follow them to their end."""

from __future__ import annotations

from typing import Any

from ..module_utils._errors import AscendError
from ..plugin_utils import _planning
from ..plugin_utils._operating import Operator
from ..plugin_utils._planner.needs import lacks_something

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
            raise AscendError(f"The image {plan['pulls'][0]['image']} is not on the host. {advice}", "no_image")
        if plan["builds"]:
            advice = "Run the role vllm_python or vllm_container first, or the role vllm, which does it all."
            raise AscendError(f"The host lacks {plan['builds'][0]['title']}. {advice}", "no_engine")
        if plan["fetches"]:
            advice = "Run the role model_weights first, or the role vllm, which does both."
            raise AscendError(f"{plan['fetches'][0]['origin']['repository']} is not on the host. {advice}", "no_model")
        tickets = self.carry_out(plan["orders"], settings)
        # Another controller got to the same cards or port first. What was confirmed is not replaced unasked.
        for _attempt in range(0 if settings.confirm else _MOST_PLANS - 1):
            stale = [ticket for ticket in tickets if ticket.get("cause") == "stale"]
            if not stale:
                break
            self.say(f"{self.host}: the host has changed since the plan, which is made again. {stale[0]['failure']}")
            plan, _facts = _planning.make_plan(self, settings, may_wait=True)
            if plan["blockers"] or lacks_something(plan):
                break
            again = [order for order in plan["orders"] if order["name"] in [ticket["name"] for ticket in stale]]
            tickets = [ticket for ticket in tickets if ticket not in stale] + self.carry_out(again, settings)
        return {**self.outcome(tickets), "diff": diffs}
