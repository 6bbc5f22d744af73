"""The program that an instance's unit runs. It keeps the proven release up, and runs trials of new ones."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Callable

from .._contract.errors import AscendError
from .._store.records import is_worker
from .._store.store import INTERRUPTED, TRIAL_GRACE, Instance
from .._store.units import RETIRED
from . import draining, takeover, transaction
from .cluster import partners
from .cluster.worker import Worker
from .dependencies import Dependencies
from .engine import Engine, metrics_of
from .launcher import Launcher
from .log import log_line
from .signals import Stop
from .watchdog import MAX_RESTARTS, RESTART_WINDOW, Watchdog

if TYPE_CHECKING:
    from .._contract.records import Record, Trial

_LONGEST_PAUSE = 60
_TIDY_INTERVAL = 3600
_SECONDS_FOR_WORKERS = 3  # for a cluster's workers to hear that the trial has failed


class Supervisor:
    def __init__(self, instance: Instance, uses: Dependencies, only_mode: str | None = None) -> None:
        """`only_mode` is the one mode in which this supervisor starts the proven release."""
        self._instance, self._uses, self._clock, self._only_mode = instance, uses, uses.clock, only_mode
        self._launcher = Launcher(instance, uses)
        self._watchdog = Watchdog()
        self._trial_id: str | None = None

    def run(self) -> int:
        """Return the exit status."""
        self._uses.signals.handle(on_tick=self._restart_for_waiting_trial)
        try:
            pending = self._pending_trial()
            self._trial_id = pending["id"] if pending else None
            self._launcher.report({"phase": "waiting", "detail": ""})
            if not pending:
                self._settle_secrets()
            if not pending or self._run_trial(pending):
                self._keep_up()
            elif "cluster" in pending["record"] and not is_worker(pending["record"]):
                self._clock.sleep(_SECONDS_FOR_WORKERS)
            # A unit whose file is gone restarts nothing, and would stay listed as failed after any other status.
            return RETIRED if self._uses.unit.text() else 0
        except Stop:
            return 0
        finally:
            self._shut_down()

    def _settle_secrets(self) -> None:
        """Finish with the secrets of a trial that a loss of power has ended."""
        with self._instance.store.lock():
            if not self._instance.trial():
                self._instance.settle_secrets()

    def _pending_trial(self) -> Trial | None:
        """Return the trial to run. One that has waited too long counts as interrupted."""
        trial = self._instance.trial()
        return {**trial, "begun": True} if trial and not self._instance.live_trial() else trial

    def _run_trial(self, trial: Trial) -> bool:
        """Return whether the instance goes on running."""
        return Worker(self._launcher).run() if is_worker(trial["record"]) else transaction.run(self._launcher, trial)

    def _restart_for_waiting_trial(self) -> None:
        """Finish what a deploy began, if it was cut off between saving its trial and restarting the unit."""
        pending = self._instance.trial()
        if pending and is_worker(pending["record"]) and self._instance.status().get("follows"):
            return  # a worker takes up its trials without a restart
        if pending and pending["id"] != self._trial_id and self._instance.age_of(pending) > TRIAL_GRACE:
            self._instance.touch_trial(pending)
            with contextlib.suppress(AscendError):
                self._uses.unit.restart()

    def _keep_up(self) -> None:
        pause = 1.0
        while True:
            record = self._instance.proven()
            if record is None and takeover.saved(self._instance):  # the power was lost during the takeover
                log_line(transaction.undo_start(self._launcher))
                return
            if record is None:
                damaged = "".join(f"{path} is damaged. " for path in self._instance.damaged_files())
                log_line(f"{damaged}This service has no proven release. Deploy it.")
                return
            try:
                if is_worker(record):
                    Worker(self._launcher).run()
                    continue
                engine = self._launcher.engine or self._start(record)
                began = self._clock.now()
                with partners.watching(engine.record, self._uses) as partners_fault:
                    fault = self._watch(engine, partners_fault)
                failure = self._launcher.describe_failure(fault)
                if self._clock.now() - began > _LONGEST_PAUSE:
                    pause = 1
            except (AscendError, OSError) as error:
                failure = str(error)
            summary = "\n".join(line for line in failure.splitlines() if not line.startswith(("  |", "The log's")))
            log_line(f"{summary}\nStarting again in {pause:g} s.")
            by = "the watchdog" if failure.startswith("Watchdog") else "the host"
            self._instance.note(record, {"what": "restart", "by": by, "detail": summary})
            self._launcher.report({"phase": "crashed", "detail": summary, "has_crashed": True})
            self._launcher.stop()
            self._uses.tidy(None)
            self._clock.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)

    def _start(self, record: Record) -> Engine:
        if self._only_mode and self._only_mode in record["modes"]:
            record = {**record, "modes": [self._only_mode]}
        started = self._launcher.start(record, timeout=None)
        if started != record:
            with contextlib.suppress(OSError):
                self._instance.save(started)
        return self._launcher.running

    def _watch(self, engine: Engine, partners_fault: Callable[[], str | None]) -> str:
        """Watch a serving engine, and return why it has to be started again."""
        self._launcher.report({"phase": "serving", "detail": "", "has_crashed": False})
        self._instance.set_draining(False)
        tidy_at, answered_at = self._clock.now() + 2, self._clock.now()
        while True:
            limit = (self._instance.proven() or self._restore_record(engine.record))["limits"]["watchdog"]
            ending = self._launcher.wait(min(10, limit / 5) if limit else 10) or partners_fault()
            if ending:
                return f"{ending}."
            if self._clock.now() > tidy_at:
                self._clock.in_background(lambda: self._uses.tidy(None))
                tidy_at = self._clock.now() + _TIDY_INTERVAL
            client = self._uses.client_for(engine.record)
            metrics = metrics_of(client) if limit else None
            if not limit or metrics is not None or client.is_healthy():
                answered_at = self._clock.now()
            elif self._clock.now() - answered_at > limit:
                return f"Watchdog: the engine has not been healthy for {limit} s (vllm_watchdog_timeout)."
            if not limit or self._watchdog.flat_for(metrics, self._clock.now()) < limit:
                self._launcher.report({"phase": "serving", "detail": ""})
                continue
            fault = f"Watchdog: requests are running, but no token was processed for {limit} s (vllm_watchdog_timeout)."
            if self._watchdog.allow_restart(self._clock.now()):
                return fault
            fault += f" It was restarted {MAX_RESTARTS} times in {RESTART_WINDOW // 3600} hours, and is left as it is."
            if self._instance.status().get("phase") != "stalled":
                log_line(fault)
            self._launcher.report({"phase": "stalled", "detail": fault})

    def _restore_record(self, record: Record) -> Record:
        """Write the running release's record again, since both of its files are damaged."""
        if self._instance.linked_release("proven") == record["id"]:
            with contextlib.suppress(OSError):
                self._instance.keep_damaged_files()
                self._instance.save(record)
                log_line(f"The damaged record is restored, and kept in {self._instance.store.home}/damaged.")
        return record

    def _shut_down(self) -> None:
        self._uses.signals.ignore()
        instance, engine = self._instance, self._launcher.engine
        pending = instance.trial()
        if engine and instance.status().get("phase") == "serving" and pending and not is_worker(engine.record):
            limit, launcher = pending["record"]["limits"].get("drain_timeout", 0), self._launcher
            draining.drain(
                instance, engine.record, limit, launcher.wait, lambda: launcher.report({"detail": draining.STAGE})
            )
        self._launcher.report({"phase": "stopping", "detail": "stopping the engine"})
        self._launcher.stop()
        pending = instance.trial()
        if pending and pending["id"] != self._trial_id:
            instance.touch_trial(pending)  # the next supervisor waits for the memory, before it starts
            return
        if pending:
            result = "" if pending["was_running"] else transaction.undo_start(self._launcher)
            instance.end_trial({"trial": pending["id"], "ok": False, "message": f"{INTERRUPTED}\n{result}"})
        if engine:
            self._launcher.wait_for_memory(engine.record)
