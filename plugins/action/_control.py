# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Stop, start, roll back or remove deployed services, with no plan."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..module_utils._service.store import is_worker
from ..module_utils._text import listing
from ..plugin_utils import _planning
from ..plugin_utils._operating import Operator
from ..plugin_utils._planner.settings import names_to_operate_on, require_clear_choice

_VERBS = {"start": "start", "stop": "stop", "rollback": "roll back", "remove": "be removed"}
_ENDS = {"stop": "is stopped, and keeps its cards and port", "remove": "is removed; its weights and image stay"}
_WOULD_CHANGE: dict[str, Callable[[dict[str, Any]], Any]] = {
    "start": lambda state: state["status"].get("phase") not in ("serving", "starting") or not state["enabled"],
    "stop": lambda state: state["status"] or state["enabled"],
    "rollback": lambda state: state["previous"] and not is_worker(state["proven"] or {}),
    "remove": lambda state: state["exists"] or state["unit"],
}


class ActionModule(Operator):
    _VALID_ARGS = frozenset(("operation",))

    def act(self) -> dict[str, Any]:
        operation, names = self.arguments["operation"], names_to_operate_on(self.variables())
        if operation != "start":
            require_clear_choice(self.given_names)
        states = _planning.look(self, self.settings(), with_engines=False, services=names)["services"]
        others = [name for name, state in states.items() if state["proven"] and name not in names]
        if others and not any(states[name]["exists"] for name in names):
            self.no_such_service(listing(names, "or"), others, may_fail=operation != "remove")
        self._require_whole_clusters([states[name]["proven"] or {} for name in names], operation)
        due = [name for name in names if _WOULD_CHANGE[operation](states[name])]
        for name in due:
            target = f" to release {states[name]['previous']}" * (operation == "rollback")
            self.say(
                f"{self.host}: {name}: {'would' if self._task.check_mode else 'going to'} {_VERBS[operation]}{target}"
            )
        if self._task.check_mode:
            return {"changed": bool(due)}
        orders = [{"name": name, "operation": operation} for name in names]
        result = self.outcome(self.remove(names) if operation == "remove" else self.operate(orders))
        if operation in _ENDS and not result.get("failed"):
            for name in due:
                self.say(f"{self.host}: {name} {_ENDS[operation]}")
        return result

    def _require_whole_clusters(self, records: list[dict[str, Any]], operation: str) -> None:
        """What is left of one can be ended once its lost node has left the inventory."""
        nodes = [node["name"] for record in records for node in record.get("cluster", {}).get("nodes", [])]
        is_ending = operation in ("stop", "remove")
        self.require_together([name for name in nodes if not is_ending or name in self.task_vars["groups"]["all"]])
