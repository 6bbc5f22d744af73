"""Send operations on services to a host."""

from __future__ import annotations

from typing import Any

from ..module_utils._npu.occupancy import describe_process
from . import _archive
from ._action import Action, encode, encode_json
from ._following import follow
from ._planner.settings import Settings


class Operator(Action):
    def operate(self, orders: list[dict[str, Any]], settings: Settings | None = None) -> list[dict[str, Any]]:
        return follow(self, self.send(orders, settings))

    def send(self, orders: list[dict[str, Any]], settings: Settings | None) -> list[dict[str, Any]]:
        """Returns their tickets, without waiting."""
        if not orders:
            return []
        extras = {}
        if settings:
            secrets = {each.name: {"keys": each.api_key, "secret_env": each.secret_env} for each in settings.services}
            extras = {"secrets": encode_json(secrets), "archive": encode(_archive.supervisor())}
        return self.call("_host", step="operate", request={"orders": orders}, **extras)["tickets"]

    def remove(self, names: list[str]) -> list[dict[str, Any]]:
        """A process that outlives the stop is reported, and does not keep the files."""
        stopped = self.operate([{"name": name, "operation": "stop"} for name in names])
        return stopped + self.operate([{"name": name, "operation": "remove"} for name in names])

    def outcome(self, tickets: list[dict[str, Any]]) -> dict[str, Any]:
        result = {"changed": any(ticket.get("changed") for ticket in tickets)}
        failed = [ticket for ticket in tickets if "failure" in ticket]
        if failed:
            message = "\n\n".join(f"service {ticket['name']}: {ticket['failure']}" for ticket in failed)
            result.update(self.failure(message, failed[0].get("cause", "failed")))
        return result

    def carry_out(self, orders: list[dict[str, Any]], settings: Settings) -> list[dict[str, Any]]:
        self.confirm_kills([victim for order in orders for victim in order.get("kill", [])], settings)
        tickets = self.remove([order["name"] for order in orders if order["operation"] == "remove"])
        due = [order for order in orders if order["operation"] in ("deploy", "refresh", "stop")]
        for order in due:
            if order["operation"] == "deploy" and order["base"]:
                self.say(f"{self.host}: {order['name']}: restarting, because {order['why']}")
        settling = [order["name"] for order in orders if order.get("settling") and order["operation"] != "deploy"]
        tickets += self.operate(
            [{key: each for key, each in order.items() if key != "diff"} for order in due], settings
        )
        return tickets + follow(self, [{"name": name, "await": "ready"} for name in settling])

    def confirm_kills(self, victims: list[dict[str, Any]], settings: Settings) -> None:
        listed = "\n".join(f"  {describe_process(victim)}" for victim in victims)
        if any(victim["pid"] not in settings.kill_pids for victim in victims):
            pids = ",".join(str(victim["pid"]) for victim in victims)
            question = f"These processes on {self.host} hold the cards:\n{listed}\nEnd them?"
            self.confirm(question, f"To end exactly these, add -e vllm_kill_pids={pids}.")
        elif victims:
            self.say(f"{self.host}: ending, as vllm_kill_pids allows:\n{listed}")
