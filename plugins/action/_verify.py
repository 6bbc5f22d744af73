# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Prove services or any endpoint, and sum up."""

from __future__ import annotations

import ipaddress
import socket
from typing import Any

from ..module_utils._proof.client import url_for
from ..plugin_utils import _views
from ..plugin_utils._action import Action, plain
from ..plugin_utils._planner import questions
from ..plugin_utils._planner.service_plan import FIRST_PORT
from ..plugin_utils._planner.settings import ServiceSettings, names_to_operate_on, read


class ActionModule(Action):
    _VALID_ARGS = frozenset(("plan", "as_deployed"))

    def act(self) -> dict[str, Any]:
        variables = self.variables()
        services = read(variables).services
        planned = {}
        if "plan" in self.arguments:
            orders = [order for order in self.arguments["plan"]["orders"] if "record" in order]
            if self._task.check_mode:  # what is yet to change cannot be asked
                planned = {order["name"]: _as_planned(order["record"]) for order in orders}
                orders = [order for order in orders if order["operation"] == "keep" and not order["settling"]]
            targets = [{"name": order["name"], "checks": order["record"]["checks"]} for order in orders]
        elif self.arguments.get("as_deployed"):
            targets = [{"name": name} for name in names_to_operate_on(variables)]
        else:
            targets = [_standalone(service) for service in services]
        keys = {service.name: service.api_key[0] for service in services if service.api_key}
        proofs = self.probe(targets, keys)
        for proof in proofs:
            if "failure" not in proof:
                self._sum_up(proof)
        # An earlier use of a role in this run keeps its services.
        asked = [service.name for service in services]
        earlier = {
            name: each for name, each in plain(self.task_vars.get("vllm_result", {})).items() if name not in asked
        }
        proven = {proof["name"]: _public(proof) for proof in proofs if "failure" not in proof}
        result: dict[str, Any] = {"services": {**earlier, **planned, **proven}}
        failures = [f"{proof['url']} ({proof['name']}): {proof['failure']}" for proof in proofs if "failure" in proof]
        return {**result, **self.failure("\n".join(failures), "unproven")} if failures else result

    def _sum_up(self, proof: dict[str, Any]) -> None:
        if "listen" in proof:
            listen = ipaddress.ip_address(proof["listen"])
            proof["local_only"] = listen.is_loopback
            if not listen.is_loopback:
                address = _views.reached_at(proof["listen"], self.address())
                proof["url"] = url_for(address, proof["port"])
                self._check_reachable(address, proof["port"])
        for answer in proof["answers"]:
            if "warning" in answer:
                self.warn(answer["warning"])
        if proof.get("eager_because"):
            self.warn(f"The service {proof['name']} runs in eager mode, which is slower, because graph mode failed.")
        self.say(_views.summary(self.host, proof))

    def _check_reachable(self, address: str, port: int) -> None:
        try:
            socket.create_connection((address, port), timeout=3).close()
        except OSError as error:
            self.warn(
                f"The service answers on the host, but the controller cannot reach {address} port {port} "
                f"({error.strerror or error}). Check the host's firewall, and the network in between."
            )


def _standalone(service: ServiceSettings) -> dict[str, Any]:
    kind = "chat" if service.verify_kind == "auto" else service.verify_kind
    built_in = questions.built_in(kind, {}, None)
    return {
        "name": service.name,
        "url": service.verify_url,
        "fallback_url": url_for(service.listen, service.port or FIRST_PORT),
        "served_names": service.served_name or [],
        "checks": None if service.verify_kind == "auto" else built_in,
        "fallback_checks": built_in,
        "extra_checks": questions.users(service, kind, {}, None)
        + (questions.tool_call(kind, {}, None, required=True) if service.tools else []),
    }


def _as_planned(record: dict[str, Any]) -> dict[str, Any]:
    return _public({**record, **record["plan"], "served_name": record["served_names"][0], "answers": []})


def _public(proof: dict[str, Any]) -> dict[str, Any]:
    answer = proof["answers"][0]["answer"] if proof["answers"] else None
    public = {key: proof.get(key) for key in ("url", "served_name", "devices", "head")}
    return {**public, "served_names": proof.get("served_names", [proof["served_name"]]), "answer": answer}
