# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Stop, start, roll back or remove deployed services, with no plan."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..plugin_utils import _planning
from ..plugin_utils._operating import Operator
from ..plugin_utils._planner.settings import names_to_operate_on

_WOULD_CHANGE: dict[str, Callable[[dict[str, Any]], Any]] = {
    "start": lambda state: state["status"].get("phase") not in ("serving", "starting") or not state["enabled"],
    "stop": lambda state: state["status"] or state["enabled"],
    "rollback": lambda state: state["previous"],
    "remove": lambda state: state["exists"] or state["unit"],
}


class ActionModule(Operator):
    _VALID_ARGS = frozenset(("operation",))

    def act(self) -> dict[str, Any]:
        operation, names = self.arguments["operation"], names_to_operate_on(self.variables())
        if operation in ("stop", "remove") or self._task.check_mode:
            states = _planning.look(self, self.settings(), with_models=False, services=names)["services"]
            others = [name for name, state in states.items() if state["proven"] and name not in names]
            for name in names:
                if others and not states[name]["exists"]:
                    self.warn(f"There is no service {name}. The host has {', '.join(others)}; name one in vllm_name.")
            if self._task.check_mode:
                return {"changed": any(_WOULD_CHANGE[operation](states[name]) for name in names)}
        if operation == "remove":
            return self.outcome(self.remove(names))
        return self.outcome(self.operate([{"name": name, "operation": operation} for name in names]))
