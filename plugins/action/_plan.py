# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The planner's entry point."""

from __future__ import annotations

import json
from typing import Any

from ansible import constants

from ..plugin_utils import _planning, _reports, _views
from ..plugin_utils._action import Action
from ..plugin_utils._planner import host_plan, shell
from ..plugin_utils._planner.needs import lacks_something
from ..plugin_utils._planner.settings import Settings, require_clear_choice

_RUNTIME_OF_SCOPE = {"containers": "container", "environments": "python"}


class ActionModule(Action):
    _VALID_ARGS = frozenset(("scope", "only_show", "again"))

    def act(self) -> dict[str, Any]:
        settings = self.settings()
        if any(service.state != "started" for service in settings.services):
            require_clear_choice(self.given_names)
        settings.deployed_before = list(self.task_vars.get("vllm_result", {}))
        if settings.inventory_names and not settings.services:
            self.no_such_service(self.variables()["vllm_name"], settings.inventory_names)
        scope = self.arguments.get("scope", "services")
        if scope in _RUNTIME_OF_SCOPE:
            settings.services = [each for each in settings.services if each.runtime == _RUNTIME_OF_SCOPE[scope]]
        if scope == "driver":
            plan = host_plan.plan_driver(settings, _planning.look(self, settings, with_engines=False))
        elif scope == "environments" or (
            scope == "containers" and not all(service.model for service in settings.services)
        ):
            plan = host_plan.plan_engines(settings, _planning.look(self, settings, with_models=False))
        elif scope == "shell":
            settings = shell.settings_for(settings)
            plan = shell.plan(settings, _planning.look(self, settings))
        else:
            plan = self._plan_services(settings, scope)
        for warning in plan.pop("warnings"):
            self.warn(warning)
        return {"plan": {**plan, "lacks_something": lacks_something(plan)}}

    def _plan_services(self, settings: Settings, scope: str) -> dict[str, Any]:
        only_show = self.arguments.get("only_show", False)
        changes_nothing = only_show or self._task.check_mode
        plan, facts = _planning.make_plan(self, settings, may_wait=not changes_nothing, scope=scope)
        if settings.plan_dir:
            self._save(plan, settings.plan_dir)
        changing = [order for order in plan["orders"] if order["operation"] != "keep"]
        asks = (
            settings.confirm and changing and not (changes_nothing or plan["blockers"] or self.arguments.get("again"))
        )
        if asks:
            question = f"{_views.plan(self.host, plan, facts)}\n\nGo ahead on {self.host}?"
            self.confirm(question, "Unset vllm_confirm, or run from a terminal.")
        elif only_show:
            self.say(_views.plan(self.host, plan, facts))
        elif self._task.check_mode:
            for order in changing:
                self.say(f"{self.host}: {order['name']}: would {_views.describe_order(order)}", constants.COLOR_CHANGED)
        return {**plan, "changes": bool(changing) or any(order.get("settling") for order in plan["orders"])}

    def _save(self, plan: dict[str, Any], directory: str) -> None:
        public = {"format": 1, **{key: plan[key] for key in ("blockers", "warnings", "services")}}
        with _reports.locked(directory, variable="vllm_plan_dir") as folder:
            folder.write(f"{_reports.file_name(self.host)}.json", json.dumps(public, indent=1, sort_keys=True) + "\n")
