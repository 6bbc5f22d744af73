"""Report on work that goes on without the controller, in slices short enough to show progress."""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable

from .._store.store import INTERRUPTED, TRIAL_GRACE, Instance, Store
from .._store.units import unit_of
from .._supervisor.runtimes import end_orphans

if TYPE_CHECKING:
    from .._contract.orders import Ticket
    from .._contract.records import Outcome

SLICE = 10


def follow(store: Store, tickets: list[Ticket], seconds: float = SLICE) -> list[Ticket]:
    """Return the tickets with their progress, as soon as one has ended or has news, or else after `seconds`."""
    deadline = store.clock.now() + seconds
    while True:
        updated: list[Ticket] = [{**ticket, **_progress(store.instance(ticket["id"]), ticket)} for ticket in tickets]
        news = any(new["done"] or new["events"] != old.get("events", []) for old, new in zip(tickets, updated))
        if news or not tickets:
            return updated
        if store.clock.now() >= deadline:
            for ticket in tickets if seconds >= SLICE else []:
                _resume(store.instance(ticket["id"]))
            return updated
        store.clock.sleep(0.05)


def _resume(instance: Instance) -> None:
    """Start a rollout again whose process has gone. Without systemd, nothing else would."""
    if instance.rollout() and not instance.status() and not unit_of(instance).is_queued():
        unit_of(instance).restart()


def _progress(instance: Instance, ticket: Ticket) -> Ticket:
    status = instance.status()
    ours = status.get("trial") == ticket.get("trial", "")
    ending: Ticket | None = _AWAITED[ticket["awaits"]](instance, ticket) if "awaits" in ticket else {}
    return {
        "done": ending is not None,
        "stage": status.get("detail") or "",
        "events": status.get("events", []) if ours else ticket.get("events", []),
        **(ending or {}),
    }


def _trial_ending(instance: Instance, ticket: Ticket) -> Ticket | None:
    trial = instance.live_trial()
    if trial and trial["id"] == ticket["trial"]:
        if instance.age_of(trial) > TRIAL_GRACE / 3 and not instance.status() and unit_of(instance).is_queued():
            instance.touch_trial(trial)
        return None
    outcome = instance.outcome()
    if outcome and outcome["trial"] == ticket["trial"]:
        return _ending_of(outcome)
    proven = instance.proven()
    if proven and proven.get("trial") == ticket["trial"]:
        return {}
    result = f"The host goes back to release {proven['id']}." if proven else "Nothing is left running."
    return {"failure": f"{INTERRUPTED}\n{result} The logs playbook may say more."}


def _rollout_ending(instance: Instance, ticket: Ticket) -> Ticket | None:
    if instance.is_changing():
        return None
    outcome = instance.outcome()
    if not outcome or outcome["trial"] != ticket["trial"]:
        return {"failure": "The host has ended the change, but its result is lost. The status playbook shows it."}
    return _ending_of(outcome)


def _ending_of(outcome: Outcome) -> Ticket:
    ending: Ticket = {"answers": outcome["answers"]} if outcome["ok"] else {"failure": outcome["message"]}
    return {**ending, "measured": outcome["measured"]} if "measured" in outcome else ending


def _ready_ending(instance: Instance, _ticket: Ticket) -> Ticket | None:
    status = instance.status()
    if instance.live_trial() or status.get("phase") == "starting":
        return None
    if status.get("phase") == "serving":
        return {}
    return {"failure": f"The service is {status.get('phase', 'stopped')}. {status.get('detail', '')}"}


def _stopped_ending(instance: Instance, _ticket: Ticket) -> Ticket | None:
    if instance.status():
        return None
    survivors = end_orphans(instance) or instance.last_status().get("survivors")  # it may have been killed meanwhile
    return {"failure": survivors} if survivors else {}


_AWAITED: dict[str, Callable[[Instance, Ticket], Ticket | None]] = {
    "trial": _trial_ending,
    "ready": _ready_ending,
    "stopped": _stopped_ending,
    "rollout": _rollout_ending,
    "settled": lambda instance, _ticket: None if instance.is_changing() else {},
}
