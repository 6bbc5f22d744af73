# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Make the environments and images that a plan needs, in the background on the host."""

from __future__ import annotations

import re
from typing import Any

from ..module_utils._errors import AscendError
from ..module_utils._text import redact
from ..plugin_utils import _transfer
from ..plugin_utils._action import Action
from ..plugin_utils._following import run_job
from ..plugin_utils._planner import bundle, packages
from ..plugin_utils._planner.knowledge import table
from ..plugin_utils._planner.settings import ServiceSettings

_LAST_LINES = 12


class ActionModule(Action):
    _VALID_ARGS = frozenset(("builds",))

    def act(self) -> dict[str, Any]:
        settings = self.settings()
        for order in self.arguments["builds"]:
            self.say(f"{self.host}: {'would make' if self._task.check_mode else 'making'} {order['title']}")
            if not self._task.check_mode:
                self._build(order, settings.service(order["name"]))
        return {"changed": True}

    def _build(self, order: dict[str, Any], service: ServiceSettings) -> None:
        variables, wheels = packages.secret_variables(service), order.get("bundled_wheels")
        if wheels:
            variables["WHEELS"] = _transfer.send_bundled(self, bundle.of(service), wheels)
        state = run_job(self, order["key"], order["script"], variables, order["title"])
        if not state["ok"]:
            raise AscendError(redact(_failure(order["title"], state["lines"]), service.secrets), "build_failed")
        if wheels:
            _transfer.discard(self, wheels)


def _failure(title: str, lines: list[str]) -> str:
    steps = [line.removeprefix("step: ") for line in lines if line.startswith("step: ")]
    logs = [f"The whole log is {line.removeprefix('log: ')}." for line in lines if line.startswith("log: ")]
    output = [line for line in lines if not line.startswith(("step: ", "log: ", "first: "))]
    first_errors = [line.removeprefix("first: ") for line in lines if line.startswith("first: ")]
    quoted = [*first_errors, *(["..."] if first_errors else []), *output[-_LAST_LINES:]]
    advice = [text for pattern, text in table("building")["advice"].items() if re.search(pattern, "\n".join(output))]
    return "\n".join(
        [
            f"Making {title} {'failed' if logs else 'was cut off'} while {(steps or ['starting'])[-1]}.",
            *(f"  | {line[:240]}" for line in quoted),
            " ".join([*advice[:1], *logs, "The next deploy resumes at this step. No service was touched."]),
        ]
    )
