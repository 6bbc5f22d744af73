# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps in which the nodes of a cluster change together. Each reads what all nodes registered in the one before."""

from __future__ import annotations

import uuid
from typing import Any

from ..module_utils._errors import AscendError
from ..plugin_utils._action import plain
from ..plugin_utils._following import follow
from ..plugin_utils._operating import Operator
from ..plugin_utils._planner import agreement, cluster
from ..plugin_utils._planner.notes import Notes


class ActionModule(Operator):
    _VALID_ARGS = frozenset(("step",))

    def act(self) -> dict[str, Any]:
        self._settings = self.settings(joined=self.arguments["step"] != "look")
        self._names = cluster.members(self._settings, self.host, plain(self.task_vars["groups"]))
        steps = {
            "look": self._look,
            "inspect": self._inspect,
            "reach": self._reach,
            "stage": self._stage,
            "switch": self._switch,
            "settle": self._settle,
            "release": self._release,
        }
        if self.arguments["step"] not in ("settle", "release"):  # these two also follow a node's failure
            self.require_together(self._names)
        return steps[self.arguments["step"]]()

    def _of_all(self, variable: str) -> dict[str, Any]:
        return {name: self.of_host(name, variable) for name in self._names}

    def _orders(self) -> dict[str, dict[str, Any]]:
        return {name: planned["plan"]["orders"][0] for name, planned in self._of_all("__vllm_planned").items()}

    def _look(self) -> dict[str, Any]:
        others = [name for name in self._names if name != self.host]
        peers = [
            self.of_host(name, "vllm_node_address") or self.of_host(name, "ansible_host") or name for name in others
        ]
        order = {
            "step": "look",
            "name": self._settings.services[0].name,
            "address": self._settings.node_address,
            "peers": peers,
        }
        return {"node": self.call("_node", order=order)}

    def _inspect(self) -> dict[str, Any]:
        orders = self._orders()
        if not all("record" in order for order in orders.values()):
            if self._task.check_mode:
                return {"due": False}
            raise AscendError("vllm_state differs among the nodes. Set it for the whole group.", "nodes_differ")
        records = {name: order["record"] for name, order in orders.items()}
        if self._task.check_mode:
            return {"due": False}
        agreement.require_same_plans(records)
        kept = self.of_host(self._names[0], "__vllm_node")["node"]["kept"]
        if agreement.head_record(records)["cluster"] == kept and all(
            order["operation"] != "deploy" for order in orders.values()
        ):
            return {"due": False}
        self.confirm_kills(orders[self.host]["kill"], self._settings)
        record = records[self.host]
        ports = record["cluster"]["ports"][: 2 if self.host == self._names[0] else 1]
        order = {
            "step": "inspect",
            "model": record["model"]["path"],
            "devices": record["plan"]["devices"],
            "ports": ports,
        }
        return {**self.call("_node", order=order), "due": True, "trial": uuid.uuid4().hex}

    def _reach(self) -> dict[str, Any]:
        place, inspected = self._orders()[self.host]["record"]["cluster"], self._of_all("__vllm_inspected")
        rank, nodes = place["rank"], place["nodes"]
        targets = [{**node, "port": place["ports"][0]} for node in nodes if node["name"] != self.host]
        targets += [{**nodes[0], "port": place["ports"][1]}] * bool(rank)
        following = nodes[(rank + 1) % len(nodes)]["name"]
        pairs = zip(inspected[self.host]["links"], inspected[following]["links"], strict=False)
        pings = [
            {"card": own["card"], "address": far["address"], "name": following}
            for own, far in pairs
            if not own["faults"] + far["faults"]
        ]
        return self.call(
            "_node", order={"step": "reach", "address": nodes[rank]["address"], "targets": targets, "pings": pings}
        )

    def _stage(self) -> dict[str, Any]:
        """Workers file the release, and serve on until the head calls."""
        inspected = self._of_all("__vllm_inspected")
        self._release()
        reached, notes = self._of_all("__vllm_reached"), Notes(self._settings.services[0].force)
        reports = {
            name: {
                **each,
                "faults": reached[name]["faults"],
                "link_faults": each["link_faults"] + reached[name]["link_faults"],
            }
            for name, each in inspected.items()
        }
        agreement.require_fit(reports, notes)
        if self.host == self._names[0]:
            for warning in notes.warnings:
                self.warn(warning)
            return {}
        order = self._own_order(self._orders()[self.host]["record"])
        tickets = self.send([order], self._settings)
        return {**self.outcome(tickets), "tickets": tickets, "diff": self._diff()}

    def _release(self) -> dict[str, Any]:
        """Close the ports that were opened for the other nodes to try."""
        holder = self.of_host(self.host, "__vllm_inspected")["holder"]
        return self.call("_node", order={"step": "release", "holder": holder}) if holder else {}

    def _own_order(self, record: dict[str, Any]) -> dict[str, Any]:
        order = {key: value for key, value in self._orders()[self.host].items() if key != "diff"}
        trial = self.of_host(self._names[0], "__vllm_inspected")["trial"]
        return {
            **order,
            "operation": "deploy",
            "why": order["why"] or "another node changes",
            "record": record,
            "trial": trial,
        }

    def _diff(self) -> list[dict[str, str]]:
        return self._orders()[self.host]["diff"] if self._task.diff else []

    def _switch(self) -> dict[str, Any]:
        if self.host != self._names[0]:
            return {}
        record = agreement.head_record({name: order["record"] for name, order in self._orders().items()})
        order = self._own_order(record)
        self.say(f"{self.host}: {order['name']}: starting all nodes, because {order['why']}")
        return {**self.outcome(self.operate([order], self._settings)), "diff": self._diff()}

    def _settle(self) -> dict[str, Any]:
        tickets = self.of_host(self.host, "__vllm_staged").get("tickets", [])
        return {**self.outcome(follow(self, tickets)), "changed": False}
