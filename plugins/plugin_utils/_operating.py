"""Send operations on services to a host."""

from __future__ import annotations

import json
from typing import Any

from . import _bundle
from ._action import Action, encode
from ._planner.settings import Settings


class Operator(Action):
    def operate(self, orders: list[dict[str, Any]], settings: Settings | None = None) -> list[dict[str, Any]]:
        if not orders:
            return []
        extras = {}
        if settings:
            secrets = {each.name: {"keys": each.api_key, "secret_env": each.secret_env} for each in settings.services}
            extras = {"secrets": encode(json.dumps(secrets).encode()), "supervisor": encode(_bundle.supervisor())}
        tickets = self.call("_operate", orders=orders, **extras)["tickets"]
        return self.follow(tickets)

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
