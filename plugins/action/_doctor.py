# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run every check of a host, and write a report for a bug."""

from __future__ import annotations

import json
from typing import Any

from ansible.release import __version__ as ansible_version

from ..module_utils._text import redact
from ..plugin_utils import _checkup, _planning, _reports, _views
from ..plugin_utils._action import Action
from ..plugin_utils._planner.knowledge import collection_version
from ..plugin_utils._planner.settings import names_to_operate_on

_LOG_LINES = 200


class ActionModule(Action):
    def act(self) -> dict[str, Any]:
        settings = self.settings()
        facts = _planning.look(self, settings, raw_table=True)
        deployed = [name for name, state in facts["services"].items() if state["proven"]]
        asked = names_to_operate_on(self.variables()) if self.variables().get("vllm_name") else deployed
        running = [name for name in deployed if facts["services"][name]["enabled"] and name in asked]
        proofs = self.probe([{"name": name} for name in running], {})
        findings = _checkup.findings(settings, facts, proofs)
        logs = self.call("_journal", cursors=dict.fromkeys(facts["services"]), lines=_LOG_LINES)["logs"]
        report = {
            "versions": {"collection": collection_version(), "ansible_core": ansible_version},
            "findings": findings,
            "facts": _checkup.for_sharing(facts),
            "logs": {name: log["lines"] for name, log in logs.items()},
        }
        secrets = [secret for each in settings.services for secret in each.secrets]
        name = f"doctor-{_reports.file_name(self.host)}.json"
        with _reports.locked(settings.report_dir) as folder:
            scrubbed = _scrubbed(report, [each for each in secrets if len(each) >= 4])
            folder.write(name, json.dumps(scrubbed, indent=1) + "\n", 0o600)
        path = folder.path(name)
        rows = [[each["result"], each["check"], each["detail"].replace("\n", " ")] for each in findings]
        self.say("\n".join([f"{self.host}:", *_views.columns(rows), f"  The report for a bug is in {path}."]))
        failed = [each for each in findings if each["result"] == _checkup.FAIL]
        result = {"report": path, "findings": findings}
        if failed:
            result.update(self.failure("\n".join(f"{each['check']}: {each['detail']}" for each in failed), "unhealthy"))
        return result


def _scrubbed(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: _scrubbed(each, secrets) for key, each in value.items()}
    if isinstance(value, list):
        return [_scrubbed(each, secrets) for each in value]
    return redact(value, secrets) if isinstance(value, str) else value
