"""Show the progress of work that goes on by itself on a host."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from ansible import constants

from ..module_utils._service.store import secret_files
from ._action import Action, encode_json

_REPEAT_SECONDS = 60


class Stages:
    """A stage is said when it is new, and again each minute."""

    def __init__(self, action: Action) -> None:
        self._action, self._began = action, time.monotonic()
        self._said: dict[str, tuple[str, float]] = {}

    def show(self, label: str, stage: str | None) -> None:
        before, said_at = self._said.get(label, ("", 0.0))
        now = time.monotonic()
        if stage and (stage != before or now - said_at > _REPEAT_SECONDS):
            self._said[label] = (stage, now)
            self._action.say(f"{self._action.host}: {label}: {stage} ({now - self._began:.0f} s)")


def follow(action: Action, tickets: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Returns the tickets once all have ended."""
    latest = {ticket["name"]: ticket for ticket in tickets}
    stages = Stages(action)
    told: set[tuple[str, str]] = set()
    while True:
        for name, ticket in latest.items():
            for news in [*ticket.pop("warnings", []), *ticket.get("events", [])]:
                if (name, news) not in told and news.splitlines()[0] not in ticket.get("failure", ""):
                    told.add((name, news))
                    action.say(f"{action.host}: {name}: {news}", constants.COLOR_WARN)
            stages.show(name, None if ticket.get("done") else ticket.get("stage"))
        pending = [ticket for ticket in latest.values() if not ticket.get("done")]
        if not pending:
            return list(latest.values())
        reported = action.call_patiently("_host", step="operate", request={"tickets": pending})["tickets"]
        latest.update({each["name"]: each for each in reported})


def run_job(action: Action, key: str, script: str, variables: dict[str, str], label: str) -> dict[str, Any]:
    """Run a script to its end, showing its lines that begin with `step: `. `variables` may be secret."""
    stages = Stages(action)
    files = {"job.sh": script, "variables.sh": secret_files([], variables)["env.sh"]}
    state = action.call("_job", key=key, files=encode_json(files))
    while not state["done"]:
        steps = [line.removeprefix("step: ") for line in state["lines"] if line.startswith("step: ")]
        stages.show(label, steps[-1] if steps else None)
        state = action.call_patiently("_job", key=key)
    return state
