"""The steps in which the nodes of a cluster change together. Each reads what all nodes registered in the one before."""

from __future__ import annotations

import uuid
from typing import TYPE_CHECKING, Literal

from ....module_utils._contract.errors import AscendError
from ..._plan.notes import Notes
from ..._plan.topology import agreement
from ..common.following import follow
from ..common.operating import Operator
from ..common.workflow import Result
from .nodes import members_of

if TYPE_CHECKING:
    from ....module_utils._contract.json_types import Json
    from ....module_utils._contract.orders import Diff, Order
    from ....module_utils._contract.records import Record


class ClusterStep(Operator):
    def run(self, step: Literal["inspect", "reach", "stage", "switch", "settle", "close_ports"]) -> Result:
        self._names = members_of(self)
        steps = {
            "inspect": self._inspect,
            "reach": self._reach,
            "stage": self._stage,
            "switch": self._switch,
            "settle": self._settle,
            "close_ports": self._close_ports,
        }
        if step not in ("settle", "close_ports"):  # these two also follow a node's failure
            self.require_together(self._names)
        return steps[step]()

    def _of_all(self, variable: str) -> dict[str, Json]:
        return {name: self.task.variable_of(name, variable) for name in self._names}

    def _orders(self) -> dict[str, Order]:
        return {name: planned["plan"]["orders"][0] for name, planned in self._of_all("__vllm_planned").items()}

    def _inspect(self) -> Result:
        orders = self._orders()
        if not all("record" in order for order in orders.values()):
            if self.check_mode:
                return {"needs_change": False}
            raise AscendError("vllm_state differs among the nodes. Set it for the whole group.", "nodes_differ")
        records = {name: order["record"] for name, order in orders.items()}
        if self.check_mode:
            return {"needs_change": False}
        agreement.require_same_plans(records)
        kept = self.task.variable_of(self._names[0], "__vllm_host")["node"]["kept"]
        if agreement.head_record(records)["cluster"] == kept and all(
            order["operation"] != "deploy" for order in orders.values()
        ):
            return {"needs_change": False}
        self.confirm_kills(orders[self.host]["kill"], self.settings)
        record = records[self.host]
        ports = record["cluster"]["ports"][: 2 if self.host == self._names[0] else 1]
        order = {
            "step": "inspect",
            "model": record["model"]["path"],
            "devices": record["plan"]["devices"],
            "ports": ports,
        }
        return {**self.call("_node", order=order), "needs_change": True, "trial": uuid.uuid4().hex}

    def _reach(self) -> Result:
        node_plan, inspected = self._orders()[self.host]["record"]["cluster"], self._of_all("__vllm_inspected")
        rank, nodes = node_plan["rank"], node_plan["nodes"]
        targets = [{**node, "port": node_plan["ports"][0]} for node in nodes if node["name"] != self.host]
        if rank:
            targets.append({**nodes[0], "port": node_plan["ports"][1]})
        following = nodes[(rank + 1) % len(nodes)]["name"]
        pings = agreement.pings_between(inspected[self.host], inspected[following], following)
        return self.call(
            "_node", order={"step": "reach", "address": nodes[rank]["address"], "targets": targets, "pings": pings}
        )

    def _stage(self) -> Result:
        """Give a worker its release. It goes on serving until the head asks it to start."""
        inspected = self._of_all("__vllm_inspected")
        self._close_ports()
        reached, notes = self._of_all("__vllm_reached"), Notes(self.settings.services[0].force)
        agreement.require_fit(inspected, reached, notes)
        if self.host == self._names[0]:
            for warning in notes.warnings:
                self.warn(warning)
            return {}
        order = self._own_order(self._orders()[self.host]["record"])
        tickets = self.send([order], self.settings)
        return {**self.outcome(tickets), "tickets": tickets, "diff": self._diff()}

    def _close_ports(self) -> Result:
        """Close the ports that were opened for the other nodes to try."""
        listener = self.task.variable_of(self.host, "__vllm_inspected")["listener"]
        return self.call("_node", order={"step": "close_ports", "listener": listener}) if listener else {}

    def _own_order(self, record: Record) -> Order:
        order = self._orders()[self.host]
        trial = self.task.variable_of(self._names[0], "__vllm_inspected")["trial"]
        return {
            **order,
            "operation": "deploy",
            "why": order["why"] or "another node changes",
            "record": record,
            "trial": trial,
        }

    def _diff(self) -> list[Diff]:
        return self._orders()[self.host]["diff"] if self.task.diff_mode else []

    def _switch(self) -> Result:
        if self.host != self._names[0]:
            return {}
        record = agreement.head_record({name: order["record"] for name, order in self._orders().items()})
        order = self._own_order(record)
        self.say(f"{self.host}: {order['id']}: starting all nodes, because {order['why']}")
        return {**self.outcome(self.operate([order], self.settings)), "diff": self._diff()}

    def _settle(self) -> Result:
        tickets = self.task.variable_of(self.host, "__vllm_staged").get("tickets", [])
        return {**self.outcome(follow(self, tickets)), "changed": False}
