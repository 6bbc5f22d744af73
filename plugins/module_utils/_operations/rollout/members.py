"""What a rollout does to one instance. Each step waits for its end, and can be repeated after a crash."""

from __future__ import annotations

import base64
from dataclasses import dataclass
from typing import TYPE_CHECKING, Callable

from ..._store.store import Instance
from ..._store.units import unit_of
from ..._supervisor import draining
from ..._supervisor.runtimes import end_orphans
from ..._system.files import read_bytes, remove_file
from .. import instances

if TYPE_CHECKING:
    from ..._contract.orders import Order, Ticket
    from ..._contract.rollouts import Earlier, Rollout, RolloutSecrets

_POLL_SECONDS = 0.1
_SECONDS_TO_BEGIN = 300  # for a unit to start its engine, which after a boot waits for Docker and the driver


@dataclass(frozen=True)
class Member:
    instance: Instance
    rollout: Rollout
    secrets: RolloutSecrets
    report: Callable[[str], None]

    @property
    def earlier(self) -> Earlier:
        return self.rollout["earlier"][self.instance.id]

    @property
    def phase(self) -> str:
        return self.instance.status().get("phase", "stopped")

    @property
    def was_stopped_meanwhile(self) -> bool:
        return bool(self.earlier["was_enabled"] and self.instance.proven()) and not unit_of(self.instance).is_enabled()

    def _tell(self, stage: str) -> None:
        self.report(f"{self.instance.id}: {stage}")

    def _pause(self, seconds: float = _POLL_SECONDS) -> None:
        self.instance.store.clock.sleep(seconds)

    def _archive(self) -> str:
        own = self.instance.store.instance(self.rollout["id"])
        return base64.b64encode(read_bytes(own.path("supervisor.pyz"))).decode()

    def admit_keys(self) -> None:
        """Take the keys that the new router will send, or if they are removed, any."""
        keys = self.secrets["new"]["keys"] if self.secrets["new"] else None
        if keys:
            instances.admit(self.instance, keys)
        elif keys is not None:
            self.instance.secret_files.save_keys([])

    def restore_secrets(self) -> None:
        self.instance.secret_files.restore(self.secrets["earlier"][self.instance.id])

    def refresh(self, order: Order) -> None:
        if self.secrets["new"]:
            instances.refresh(self.instance, order, self.secrets["new"], self._archive())

    def send(self, order: Order) -> Ticket:
        """Begin the instance's trial."""
        instance, is_held = self.instance, bool(self.rollout["ends_last"])
        archive = self._archive()
        if self.secrets["new"]:
            return instances.deploy(instance, order, self.secrets["new"], archive, is_held)
        if order["operation"] == "start":
            return instances.prove_again(instance, order)
        if not instance.proven():
            instances.install(instance, order["unit"], archive)
            self._link({"previous": order["record"]["id"]})
            for texts in list(self.secrets["earlier"].values())[:1]:  # it has missed any change while it was retired
                instance.secret_files.restore(texts)
            instance.hold(is_held)
        return instances.roll_back(instance, order)

    def keep(self) -> None:
        """Let clients reach the new release."""
        before = self.earlier["proven"]
        if before and before["id"] != self.instance.linked_release("proven"):
            self._link({"previous": before["id"]})
        self.instance.hold(False)

    def wait_until_up(self) -> bool:
        """Wait for a start that is under way, and return whether the instance serves."""
        clock = self.instance.store.clock
        deadline = clock.now() + _SECONDS_TO_BEGIN
        while unit_of(self.instance).is_enabled() and (
            self.phase == "starting" or (self.phase in ("stopping", "stopped", "waiting") and clock.now() < deadline)
        ):
            self._tell(self.instance.status().get("detail") or "starting")
            self._pause()
        return self.phase == "serving"

    def drain(self) -> None:
        instance, record = self.instance, self.instance.proven()

        def ends_within(seconds: float) -> bool:
            self._pause(seconds)
            return self.phase != "serving"

        if record and self.phase == "serving":
            draining.drain(
                instance, record, self.rollout["drain_timeout"], ends_within, lambda: self._tell(draining.STAGE)
            )

    def _stop(self) -> None:
        """Drain the instance, and stop it. Its unit stays enabled."""
        instance = self.instance
        self.drain()
        unit_of(instance).stop()
        while instance.status():
            self._tell("stopping")
            self._pause()
        end_orphans(instance)

    def _note(self, what: str, by: str) -> None:
        record = self.instance.proven()
        if record and "measure" not in self.rollout:
            self.instance.note(record, {"what": what, "by": by, "detail": self.rollout["failure"]})

    def retire(self) -> None:
        """End the instance, and free its cards."""
        self._stop()
        self._note("end", "the host" if self.rollout["failure"] else self.rollout.get("by", ""))
        with self.instance.store.lock():
            unit_of(self.instance).set_enabled(False)
            unit_of(self.instance).remove()
            self.instance.retire()
        self.instance.hold(False)

    def restore(self) -> None:
        """Bring back what the instance was before the rollout, without waiting for its start."""
        instance, record, previous = self.instance, self.earlier["proven"], self.earlier["previous"]
        while instance.live_trial():
            self._pause()
        if record is None:
            self.retire()
            self._link({"previous": previous})
            instance.discard()
            return
        texts, is_wanted = self.secrets["earlier"][instance.id], not self.was_stopped_meanwhile
        if instance.linked_release("proven") != record["id"] or instance.secret_files.texts() != texts:
            self._stop()
            if not unit_of(instance).text():
                unit_of(instance).install(self.earlier["unit"])
            instance.secret_files.restore(texts)
            unit_of(instance).set_enabled(self.earlier["was_enabled"] and is_wanted)
            self._link({"previous": previous, "proven": record["id"]})
            self._note("rollback", "the host")
        if not self.earlier["was_enabled"]:
            unit_of(instance).set_enabled(False)
            self._stop()
        if unit_of(instance).is_enabled() and not instance.status():
            unit_of(instance).restart()

    def fault(self) -> str | None:
        """Wait for the instance, and return what is wrong with it."""
        if self.wait_until_up() or not unit_of(self.instance).is_enabled():
            return None
        return f"{self.instance.id} is {self.phase}. {self.instance.status().get('detail', '')}"

    def _link(self, links: dict[str, str | None]) -> None:
        with self.instance.store.lock():
            kept = {link: release for link, release in links.items() if release and self.instance.release(release)}
            if kept:
                self.instance.link(kept)
            for link in links.keys() - kept.keys():
                remove_file(self.instance.path(link))
