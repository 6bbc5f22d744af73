"""Report on work that goes on without the controller, in slices short enough to show progress."""

from __future__ import annotations

import time
from typing import Any, Callable

from .store import INTERRUPTED, TRIAL_GRACE, Service, Store
from .units import unit_of

SLICE = 10


def follow(store: Store, tickets: list[dict[str, Any]], seconds: float = SLICE) -> list[dict[str, Any]]:
    """A ticket has the service's `name` and what to `await`. Returns at once on any ending or event."""
    deadline = time.monotonic() + seconds
    while True:
        updated = [{**ticket, **_look(store.service(ticket["name"]), ticket)} for ticket in tickets]
        news = any(new["done"] or new["events"] != old.get("events", []) for old, new in zip(tickets, updated))
        if news or not tickets or time.monotonic() >= deadline:
            return updated
        time.sleep(0.05)


def _look(service: Service, ticket: dict[str, Any]) -> dict[str, Any]:
    status = service.status()
    ours = status.get("trial") == ticket.get("trial", "")
    ending = _AWAITED[ticket["await"]](service, ticket) if "await" in ticket else {}
    return {
        "done": ending is not None,
        "stage": status.get("detail") or "",
        "events": status.get("events", []) if ours else ticket.get("events", []),
        **(ending or {}),
    }


def _trial_ending(service: Service, ticket: dict[str, Any]) -> dict[str, Any] | None:
    trial = service.live_trial() or {}
    if trial.get("id") == ticket["trial"]:
        if time.time() - trial["touched"] > TRIAL_GRACE / 3 and not service.status() and unit_of(service).is_queued():
            service.touch_trial(trial)
        return None
    outcome = service.read_state("outcome")
    if outcome.get("trial") == ticket["trial"]:
        return {"answers": outcome["answers"]} if outcome["ok"] else {"failure": outcome["message"]}
    proven = service.proven()
    if proven and proven.get("trial") == ticket["trial"]:
        return {}
    fate = f"The host goes back to release {proven['id']}." if proven else "Nothing is left running."
    return {"failure": f"{INTERRUPTED}\n{fate} The logs playbook may say more."}


def _ready_ending(service: Service, _ticket: dict[str, Any]) -> dict[str, Any] | None:
    status = service.status()
    if service.live_trial() or status.get("phase") == "starting":
        return None
    if status.get("phase") == "serving":
        return {}
    return {"failure": f"The service is {status.get('phase', 'stopped')}. {status.get('detail', '')}"}


def _stopped_ending(service: Service, _ticket: dict[str, Any]) -> dict[str, Any] | None:
    if service.status():
        return None
    survivors = service.read_state("status").get("survivors")
    return {"failure": survivors} if survivors else {}


_AWAITED: dict[str, Callable[[Service, dict[str, Any]], dict[str, Any] | None]] = {
    "trial": _trial_ending,
    "ready": _ready_ending,
    "stopped": _stopped_ending,
    "settled": lambda service, _ticket: None if service.live_trial() else {},
}
