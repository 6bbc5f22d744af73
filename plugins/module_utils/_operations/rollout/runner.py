"""The program that a rollout's unit runs. It ends with all instances on the new releases, or all on the old ones.

The rollout's file says how far it is. Its one commit point is the change from `trying` to `finishing`.
"""

from __future__ import annotations

import contextlib
import os
from typing import TYPE_CHECKING, cast

from ..._contract.errors import AscendError
from ..._store.store import LAST_ROLLOUT, ROLLOUT, Instance
from ..._supervisor.log import log_line
from ..._supervisor.reporter import Reporter
from ..._system.files import read_json, remove_file, write_json
from ..._system.text import listing
from .. import instances, progress
from .beginning import SECRETS, clear_away
from .members import Member

if TYPE_CHECKING:
    from ..._contract.orders import Order, Ticket
    from ..._contract.records import Outcome
    from ..._contract.rollouts import LastRollout, Rollout, RolloutSecrets

_ATTEMPTS, _SECONDS_BETWEEN_ATTEMPTS = 3, 10


class Runner:
    def __init__(self, own: Instance, rollout: Rollout) -> None:
        self._own, self._store, self._rollout = own, own.store, rollout
        self._reporter = Reporter(own)
        secrets = cast("RolloutSecrets", read_json(own.path(SECRETS)))
        self._members = {
            each: Member(
                own.store.instance(each), rollout, secrets, lambda stage: self._reporter.report({"detail": stage})
            )
            for each in rollout["earlier"]
        }
        self._orders = [order for batch in rollout["batches"] for order in batch]

    def run(self) -> int:
        rollout = self._rollout
        self._reporter.report({"phase": "starting", "trial": rollout["trial"], "detail": "", "is_rollout": True})
        if rollout["phase"] == "trying":
            try:
                self._try()
                rollout["phase"] = "finishing"
                self._save()
            except (AscendError, OSError) as error:
                rollout["phase"], rollout["failure"] = "undoing", str(error)
                with contextlib.suppress(OSError):  # a later start comes to the same result
                    self._save()
        outcome = self._conclude()
        log_line(outcome.get("message") or "The change is complete.")
        self._own.end_trial(outcome)
        with self._store.lock():
            clear_away(self._own)
        return 0

    def _save(self) -> None:
        write_json(self._own.path(ROLLOUT), self._rollout)

    def _try(self) -> None:
        for each in self._rollout["ends_first"]:
            self._members[each].retire()
        for batch in self._rollout["batches"]:
            due = [order for order in batch if self._members[order["id"]].instance.proven_trial() != order["trial"]]
            if due:
                self._wait_for_others(batch)
                self._prove(due)
        for order in self._orders if self._rollout["ends_last"] else []:
            if not self._members[order["id"]].wait_until_up():
                raise AscendError(f"{order['id']} was proven, but no longer serves.")
        self._require_wanted()

    def _wait_for_others(self, batch: list[Order]) -> None:
        """Take no instance down while another one is starting, as after a boot."""
        if any(self._members[order["id"]].phase == "serving" for order in batch):
            for member in self._members.values():
                member.wait_until_up()

    def _require_wanted(self) -> None:
        if any(member.was_stopped_meanwhile for member in self._members.values()):
            raise AscendError("The service was stopped meanwhile.")

    def _prove(self, batch: list[Order]) -> None:
        self._require_wanted()
        tickets: list[Ticket] = []
        for order in batch:
            if order["id"] not in self._rollout["begun"]:
                self._rollout["begun"].append(order["id"])
                self._save()
                for warning in self._members[order["id"]].send(order).get("warnings", []):
                    self._reporter.announce(warning)
            tickets.append({"id": order["id"], "awaits": "trial", "trial": order["trial"]})
        while tickets:
            earlier, tickets = tickets, progress.follow(self._store, tickets, 1)
            for old, new in zip(earlier, tickets):
                if "failure" in new:
                    raise AscendError(f"{new['id']}: {new['failure']}")
                for event in (each for each in new["events"] if each not in old.get("events", [])):
                    self._reporter.announce(f"{new['id']}: {event}")
                self._rollout["answers"] = new.get("answers") or self._rollout["answers"]
            tickets = [each for each in tickets if not each["done"]]
            for slowest in tickets[-1:]:
                self._reporter.report({"detail": f"{slowest['id']}: {slowest['stage'] or 'starting'}"})

    def _conclude(self) -> Outcome:
        """Finish or undo. An error may pass, such as that of a host that is shutting down."""
        rollout, trouble = self._rollout, ""
        for _attempt in range(_ATTEMPTS):
            try:
                if rollout["phase"] == "undoing":
                    return {"trial": rollout["trial"], "ok": False, "message": f"{rollout['failure']}\n{self._undo()}"}
                self._finish()
                return {"trial": rollout["trial"], "ok": True, "answers": rollout["answers"]}
            except (AscendError, OSError) as error:
                trouble = f"THE CHANGE IS LEFT HALF DONE: {error} Mend that, and deploy again."
                self._store.clock.sleep(_SECONDS_BETWEEN_ATTEMPTS)
        return {"trial": rollout["trial"], "ok": False, "message": f"{rollout['failure']}\n{trouble}".strip()}

    def _finish(self) -> None:
        rollout = self._rollout
        for order in self._orders:
            self._members[order["id"]].instance.hold(False)
        for each in rollout["ends_last"]:
            self._members[each].instance.set_draining(True)
        for each in rollout["ends_last"]:
            self._members[each].retire()
        self._note_for_rollback()

    def _note_for_rollback(self) -> None:
        """Note what has changed, and remove the instances that no rollback can bring back."""
        rollout = self._rollout
        after = {each.id: each.linked_release("proven") or "" for each in self._store.deployed(rollout["service"])}
        earlier = {key: each["proven"]["id"] if each["proven"] else None for key, each in rollout["earlier"].items()}
        before = {
            key: each for key, each in earlier.items() if each != after.get(key) and key not in rollout["removes"]
        }
        if not before and not rollout["removes"]:
            return  # it has only started instances again
        note: LastRollout = {"before": before, "after": after}
        if before:
            write_json(self._own.path(LAST_ROLLOUT), note)
        else:
            remove_file(self._own.path(LAST_ROLLOUT))
        for instance in self._store.instances():
            is_needed = instance.id in (self._own.id, *after, *before)
            if not is_needed and os.path.islink(instance.path("previous")) and instance.belongs_to(rollout["service"]):
                instances.remove(instance)

    def _undo(self) -> str:
        rollout = self._rollout
        for member in (self._members[each] for each in rollout["begun"]):
            if member.instance.live_trial() and not member.earlier["proven"]:
                instances.stop(member.instance)  # so that nobody waits for a release that is dropped anyway
        # The new instances go first, since the others may need their cards.
        changed = sorted(
            [*rollout["begun"], *rollout["ends_first"]], key=lambda each: bool(rollout["earlier"][each]["proven"])
        )
        faults = list(filter(None, [self._members[each].restore() for each in changed]))
        if faults:
            return "\n".join(
                ["All instances have their earlier release again, BUT NOT ALL SERVE. They keep trying.", *faults]
            )
        if rollout["ends_last"]:
            return f"No client has reached the new release, and {listing(rollout['ends_last'])} was not touched."
        if any(each["proven"] for each in rollout["earlier"].values()):
            return f"All instances of {rollout['service']} are as they were before."
        return f"No instance of {rollout['service']} is left."
