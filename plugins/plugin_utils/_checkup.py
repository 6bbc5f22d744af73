"""The doctor's findings: every check of a host, each with its own result."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..module_utils._errors import AscendError
from ..module_utils._text import counted
from . import _planning, _views
from ._planner import host_plan, readiness
from ._planner.settings import Settings

OK, NOTE, FAIL = "ok", "note", "FAIL"


def findings(settings: Settings, facts: dict[str, Any], proofs: list[dict[str, Any]]) -> list[dict[str, str]]:
    rows = [*_hardware(settings, facts), *_host(settings, facts)]
    said = [detail for _result, _check, detail in rows]
    rows += [row for row in _plan(settings, facts) if row[2] not in said]
    for proof in proofs:
        answer = proof["answers"][0]["answer"] if proof.get("answers") else "healthy"
        rows.append((FAIL if "failure" in proof else OK, f"service {proof['name']}", proof.get("failure", answer)))
    return [dict(zip(("result", "check", "detail"), row, strict=True)) for row in rows]


def _results(check: str, faults: list[str], when_fine: str) -> list[tuple[str, str, str]]:
    return [(FAIL, check, fault) for fault in faults] or [(OK, check, when_fine)]


def _hardware(settings: Settings, facts: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    try:
        blockers = host_plan.plan_driver(settings, facts)["blockers"]
    except AscendError as error:
        yield FAIL, "npu-smi", str(error)
        return
    devices = facts["npus"]["devices"]
    yield OK, "npu-smi", f"{counted(len(devices), 'chip')}: {_views.hardware(facts)}"
    yield from _results("driver files", blockers, "every device node and mount source is there")
    sick = [f"card {each['index']} reports {each['health']}" for each in devices if each["health"].upper() != "OK"]
    yield from _results("card health", sick, "every chip reports OK")
    for index, *_columns, use in _views.card_rows(facts, {}):
        if use not in ("", "free"):
            yield NOTE, f"card {index}", use


def _host(settings: Settings, facts: dict[str, Any]) -> list[tuple[str, str, str]]:
    fine = f"it has what the services run on, and {facts['host']['free_bytes'] / 2**30:.0f} GiB are free"
    return _results("host", readiness.host_blockers(settings.services, facts), fine)


def _plan(settings: Settings, facts: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    if not all(service.model for service in settings.services):
        yield NOTE, "plan", "vllm_model is not set, so no model was checked"
        return
    if settings.cluster:
        yield NOTE, "plan", "a cluster is planned with all its nodes, by the plan playbook"
        return
    try:
        plan, _facts = _planning.plan_from(settings, facts)
    except AscendError as error:
        yield FAIL, "plan", str(error)
        return
    orders = "; ".join(f"{order['name']}: {_views.describe_order(order)}" for order in plan["orders"])
    yield from _results("plan", plan["blockers"], orders)
    yield from ((NOTE, "plan", warning) for warning in plan["warnings"])


def for_sharing(facts: dict[str, Any]) -> dict[str, Any]:
    """Without what could help to guess a secret."""
    services = {
        name: {key: value for key, value in state.items() if key != "secret_digests"}
        for name, state in facts["services"].items()
    }
    return {**{key: value for key, value in facts.items() if key != "salt"}, "services": services}
