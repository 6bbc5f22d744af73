"""The doctor's findings: every check of a host, each with its own result."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ....module_utils._contract.errors import AscendError
from ....module_utils._diagnosis.diagnosis import diagnose
from ....module_utils._system.text import counted
from ..._output import views
from ..._plan import readiness
from ..._settings.settings import Settings
from ..deploy.planning import Planner

if TYPE_CHECKING:
    from ....module_utils._contract.checks import Proof
    from ....module_utils._contract.facts import Facts

OK, NOTE, FAIL = "ok", "note", "FAIL"


def findings(planner: Planner, facts: Facts, proofs: list[Proof], logs: dict[str, list[str]]) -> list[dict[str, str]]:
    settings = planner.settings
    rows = [*_hardware(settings, facts), *_host(settings, facts)]
    said = [detail for _result, _check, detail in rows]
    rows += [row for row in _plan(planner, facts) if row[2] not in said]
    for proof in proofs:
        answer = proof["answers"][0]["answer"] if proof.get("answers") else "healthy"
        rows.append((FAIL if "failure" in proof else OK, f"service {proof['id']}", proof.get("failure", answer)))
    healthy = [proof["id"] for proof in proofs if "failure" not in proof]
    diagnoses = {name: str(diagnose(lines)) for name, lines in logs.items() if name not in healthy}
    rows += [(NOTE, f"log of {name}", text) for name, text in diagnoses.items() if text]
    return [dict(zip(("result", "check", "detail"), row, strict=True)) for row in rows]


def _results(check: str, faults: list[str], when_fine: str) -> list[tuple[str, str, str]]:
    return [(FAIL, check, fault) for fault in faults] or [(OK, check, when_fine)]


def _hardware(settings: Settings, facts: Facts) -> Iterator[tuple[str, str, str]]:
    try:
        blockers = readiness.driver_blockers(settings, facts)
    except AscendError as error:
        yield FAIL, "npu-smi", str(error)
        return
    devices = facts["npus"]["devices"]
    yield OK, "npu-smi", f"{counted(len(devices), 'chip')}: {views.hardware(facts)}"
    yield from _results("driver files", blockers, "every device node and mount source is there")
    sick = [f"card {each['index']} reports {each['health']}" for each in devices if each["health"].upper() != "OK"]
    yield from _results("card health", sick, "every chip reports OK")
    for card in views.card_rows(facts, {}):
        if card["use"] not in ("", "free"):
            yield NOTE, f"card {card['index']}", card["use"]


def _host(settings: Settings, facts: Facts) -> list[tuple[str, str, str]]:
    fine = f"it has what the services run on, and {facts['system']['free_bytes'] / 2**30:.0f} GiB are free"
    return _results("host", readiness.host_blockers(settings.services, facts), fine)


def _plan(planner: Planner, facts: Facts) -> Iterator[tuple[str, str, str]]:
    settings = planner.settings
    if not all(service.model for service in settings.services):
        yield NOTE, "plan", "vllm_model is not set, so no model was checked"
        return
    if settings.spans_hosts:
        yield NOTE, "plan", "a cluster is planned with all its nodes, by the plan playbook"
        return
    try:
        plan, _facts = planner.plan_from(facts)
    except AscendError as error:
        yield FAIL, "plan", str(error)
        return
    orders = "; ".join(f"{order['id']}: {views.describe_order(order)}" for order in plan["orders"])
    yield from _results("plan", plan["blockers"], orders)
    yield from ((NOTE, "plan", warning) for warning in plan["warnings"])
