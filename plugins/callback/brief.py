# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: brief
type: stdout
short_description: Show progress, one table of the hosts, and each failure once
version_added: 0.2.0
description:
  - Leaves out the names of plays and tasks, and the results of those that succeed. Warnings, diffs and the output of
    M(ansible.builtin.debug) stay.
  - Ends with the recap, in which each host has the URLs of its services, and then with the failures.
  - With C(-v) it is Ansible's default callback.
author: The npuops.ascend developers (!UNKNOWN)
extends_documentation_fragment:
  - default_callback
  - result_format_callback
requirements:
  - Set C(stdout_callback = npuops.ascend.brief) in C(ansible.cfg).
"""

from typing import TYPE_CHECKING

from ansible import constants
from ansible.plugins.callback.default import CallbackModule as Default

if TYPE_CHECKING:
    from ansible.executor.stats import AggregateStats
    from ansible.executor.task_result import CallbackTaskResult

    from ..module_utils._contract.json_types import JsonObject

_SILENT = (
    *("playbook_on_play_start", "playbook_on_task_start", "playbook_on_handler_task_start", "playbook_on_include"),
    *("playbook_on_no_hosts_matched", "playbook_on_no_hosts_remaining", "runner_on_start", "runner_on_skipped"),
    *("runner_item_on_skipped", "runner_item_on_failed"),
)
_COUNTS = {"ok": "ok", "changed": "changed", "unreachable": "unreachable", "failed": "failures"}
_MORE_COUNTS = ("skipped", "rescued", "ignored")


def _parts(result: CallbackTaskResult) -> tuple[str, str, JsonObject]:
    """Return the host, the task's action and its result. ansible-core 2.19 has given these public names."""
    host, task, values = (
        getattr(result, name if hasattr(result, name) else f"_{name}") for name in ("host", "task", "result")
    )
    return host.get_name(), task.action, values


class CallbackModule(Default):
    CALLBACK_NAME = "npuops.ascend.brief"

    def __init__(self) -> None:
        super().__init__()
        self._failures: list[tuple[str, str]] = []
        self._urls: dict[str, str] = {}
        if not self._display.verbosity:
            for name in _SILENT:
                setattr(self, f"v2_{name}", lambda *_arguments, **_options: None)
            self.v2_runner_on_ok = self.v2_runner_item_on_ok = self._on_ok
            self.v2_runner_on_failed = self.v2_runner_on_unreachable = self._on_failure
            self.v2_playbook_on_stats = self._on_stats

    def _on_ok(self, result: CallbackTaskResult) -> None:
        host, action, values = _parts(result)
        self._handle_warnings(values)
        services = values.get("ansible_facts", {}).get("vllm_result")
        if isinstance(services, dict):
            self._urls[host] = ", ".join(
                f"{name} {'works for ' + each['head'] if each.get('head') else each.get('url')}"
                for name, each in services.items()
            )
        if action.rpartition(".")[2] == "debug" and "results" not in values:
            self._clean_results(values, action)
            self._display.display(f"{host}: {self._dump_results(values)}")

    def _on_failure(self, result: CallbackTaskResult, ignore_errors: bool = False) -> None:
        host, action, values = _parts(result)
        self._handle_warnings(values)
        for failed in [
            each
            for each in values.get("results", [])
            if isinstance(each, dict) and (each.get("failed") or each.get("unreachable"))
        ] or [values]:
            # The collection's own failures explain themselves. Of any other, all is shown.
            if "cause" in failed or failed.get("unreachable"):
                text = str(failed.get("msg")).removeprefix(f"{host}: ") + (
                    f"\n(cause: {failed['cause']})" if "cause" in failed else ""
                )
            else:
                text = f"{action}: {self._dump_results(failed)}"
            if not ignore_errors:
                self._failures.append((host, text))
            elif not action.endswith("._status"):  # the status playbook reports those itself
                self._display.warning(f"{host}: {text}")

    def _on_stats(self, stats: AggregateStats) -> None:
        summaries = {host: stats.summarize(host) for host in sorted(stats.processed)}
        failed = [host for host, each in summaries.items() if each["failures"] or each["unreachable"]]
        self._display.banner("PLAY RECAP")
        for host, summary in summaries.items():
            counts = {
                **{name: summary[key] for name, key in _COUNTS.items()},
                **{key: summary[key] for key in _MORE_COUNTS},
            }
            row = f"{host:<{max(map(len, summaries))}} : " + " ".join(
                f"{name}={count:<3}" for name, count in counts.items()
            )
            color = (
                constants.COLOR_ERROR
                if host in failed
                else constants.COLOR_CHANGED
                if summary["changed"]
                else constants.COLOR_OK
            )
            self._display.display(
                f"{row} {self._urls.get(host, '') if len(summaries) > 1 else ''}".rstrip(), color=color
            )
        # An unreachable host fails each task that ignores that, so its last failure stands for all.
        last = {host: text for host, text in self._failures if host in failed}
        for text in dict.fromkeys(last.values()):
            hosts = ", ".join(host for host in last if last[host] == text)
            self._display.display(f"\nFAILED on {hosts}: {text}", color=constants.COLOR_ERROR)
