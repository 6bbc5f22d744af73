# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gather one host's part of the status table, or print the table of all."""

from __future__ import annotations

from typing import Any

from ..plugin_utils import _planning, _views
from ..plugin_utils._action import Action
from ..plugin_utils._planner.settings import names_to_operate_on


class ActionModule(Action):
    _VALID_ARGS = frozenset(("show",))

    def act(self) -> dict[str, Any]:
        if "show" in self.arguments:
            hosts = map(str, self.task_vars["ansible_play_hosts_all"])
            self.say(_views.status({host: (self.of_host(host, "__vllm_status") or {}).get("status") for host in hosts}))
            return {}
        variables = self.variables()
        names = names_to_operate_on(variables)
        facts = _planning.look(self, self.settings(), with_engines=False, services=names)
        if variables.get("vllm_name"):
            facts["services"] = {name: facts["services"][name] for name in names}
        serving = [name for name, state in facts["services"].items() if state["status"].get("phase") == "serving"]
        proofs = self.probe([{"name": name, "checks": []} for name in serving], {})
        return {"status": _views.status_rows(facts, {proof["name"]: proof for proof in proofs}, names, self.address())}
