"""Hand a plan's orders to the host, and follow them to their end."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....module_utils._contract.errors import AscendError
from ..._plan.needs import lacks_something
from ..common.operating import Operator
from ..common.workflow import Result
from .planning import Planner

if TYPE_CHECKING:
    from ....module_utils._contract.orders import Order
    from ....module_utils._contract.rollouts import RolloutOrder
    from ..._plan.types import Plan

_MOST_PLANS = 4


class Apply(Operator):
    def run(self, plan: Plan) -> Result:
        settings, planner = self.settings, Planner(self, "services")
        diffs = [diff for order in plan["orders"] for diff in order["diff"]] if self.task.diff_mode else []
        if self.check_mode:
            return {"changed": any(order["operation"] != "keep" for order in plan["orders"]), "diff": diffs}
        if plan["pulls"]:
            advice = "Run the role vllm_container first, or a deploy that has its tag."
            raise AscendError(f"The image {plan['pulls'][0]['image']} is not on the host. {advice}", "no_image")
        if plan["builds"]:
            advice = "Run the role vllm_python or vllm_container first, or a deploy that has its tag."
            raise AscendError(f"The host lacks {plan['builds'][0]['title']}. {advice}", "no_engine")
        if plan["fetches"]:
            advice = "Run the role model_weights first, or a deploy that has its tag."
            raise AscendError(f"{plan['fetches'][0]['origin']['repository']} is not on the host. {advice}", "no_model")
        tickets = self.carry_out(plan["orders"], settings, plan["rollouts"])
        # Another controller got to the same cards or port first. With vllm_confirm, only the first plan was approved.
        for _attempt in range(0 if settings.confirm else _MOST_PLANS - 1):
            stale = [ticket for ticket in tickets if ticket.get("cause") == "stale"]
            if not stale:
                break
            self.say(f"{self.host}: the host has changed since the plan, which is made again. {stale[0]['failure']}")
            earlier: list[Order | RolloutOrder] = [*plan["orders"], *plan["rollouts"]]
            plan, _facts = planner.plan(planner.read(), may_wait=True)
            if plan["blockers"] or lacks_something(plan):
                break
            due = {each["service"] for each in earlier if each["id"] in [ticket["id"] for ticket in stale]}
            orders = [each for each in plan["orders"] if each["service"] in due]
            rollouts = [each for each in plan["rollouts"] if each["service"] in due]
            tickets = [ticket for ticket in tickets if ticket not in stale] + self.carry_out(orders, settings, rollouts)
        return {**self.outcome(tickets), "diff": diffs}
