"""Look at a host and plan, waiting where the settings or another deploy call for it."""

from __future__ import annotations

import getpass
import os
import secrets
import socket
import time
from typing import Any

from ..module_utils._errors import AscendError
from ..module_utils._text import counted
from . import _archive
from ._action import Action, encode
from ._following import follow
from ._planner import host_plan, saved
from ._planner.settings import Settings

_LONGEST_PAUSE = 15
_PLANNERS = {"services": host_plan.plan, "containers": host_plan.plan_containers, "weights": host_plan.plan_weights}


def person(settings: Settings) -> str:
    try:
        user = os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = str(os.getuid())
    return settings.owner or f"{user}@{socket.gethostname().partition('.')[0]}"


def look(
    action: Action, settings: Settings, with_models: bool = True, with_engines: bool = True, **more: Any
) -> dict[str, Any]:
    salt = secrets.token_hex(16)
    wishes = {**host_plan.wishes(settings, salt, with_models, with_engines), **more}
    archive = encode(_archive.supervisor()) if wishes["guests"] else None
    return {**action.call("_host", step="survey", request=wishes, archive=archive)["facts"], "salt": salt}


def plan_from(
    settings: Settings, facts: dict[str, Any], scope: str = "services"
) -> tuple[dict[str, Any], dict[str, Any]]:
    facts, blockers = saved.apply(settings, facts)
    plan = _PLANNERS[scope](settings, facts, person(settings))
    # A saved table describes another host, so what this one lacks says nothing.
    of_the_host = [] if settings.plan_npu_smi else plan["blockers"]
    return {**plan, "blockers": list(dict.fromkeys(blockers + of_the_host))}, facts


def make_plan(
    action: Action, settings: Settings, may_wait: bool, scope: str = "services"
) -> tuple[dict[str, Any], dict[str, Any]]:
    began = time.monotonic()
    waiting_for, said_at = None, 0.0
    while True:
        facts = look(action, settings)
        changing = [each.name for each in settings.services if facts["services"][each.name]["on_trial"]]
        if changing and may_wait:
            action.say(f"{action.host}: waiting for an earlier deploy of {counted(len(changing), 'service')} to end.")
            follow(action, [{"name": name, "await": "settled"} for name in changing])
            continue
        try:
            return plan_from(settings, facts, scope)
        except AscendError as error:
            waited = time.monotonic() - began
            if error.cause != "wait":
                raise
            if not may_wait:
                raise AscendError(f"{error} A deploy would wait for the cards.", "busy") from None
            if waited >= settings.busy_timeout:
                raise AscendError(f"Still busy after {waited:.0f} s (vllm_busy_timeout).\n{error}", "busy") from None
            if str(error) != waiting_for or waited - said_at > 60:
                action.say(f"{action.host}: waiting up to {settings.busy_timeout - waited:.0f} s more. {error}")
                waiting_for, said_at = str(error), waited
            time.sleep(min(1 + waited / 10, _LONGEST_PAUSE, settings.busy_timeout - waited))
