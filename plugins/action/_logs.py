# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Print the services' logs, and follow them if asked to."""

from __future__ import annotations

import time
from typing import Any

from ..plugin_utils._action import Action
from ..plugin_utils._planner.settings import names_to_operate_on


class ActionModule(Action):
    def act(self) -> dict[str, Any]:
        settings = self.settings()
        cursors: dict[str, str | None] = dict.fromkeys(names_to_operate_on(self.variables()))
        deadline = time.monotonic() + settings.logs_follow
        call = self.call
        while True:
            for name, log in call("_journal", cursors=cursors, lines=settings.logs_lines)["logs"].items():
                cursors[name] = log["cursor"]
                if log["lines"]:
                    self.say("\n".join(f"{self.host} {name} | {line}" for line in log["lines"]))
                elif call == self.call:
                    self.say(f"{self.host} {name} | (no log; the status playbook lists the services)")
            if time.monotonic() >= deadline:
                return {}
            call = self.call_patiently
            time.sleep(0.5)
