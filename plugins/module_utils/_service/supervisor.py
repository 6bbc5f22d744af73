"""The program that a service's unit runs. It keeps the proven release up, and conducts trials of new ones."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
import time
from types import FrameType

from .._errors import AscendError
from . import draining, housekeeping, trial
from .engine import Engine, metrics_of, say
from .follower import Follower
from .launcher import Launcher
from .store import INTERRUPTED, TRIAL_GRACE, Record, Service, is_worker
from .units import unit_of
from .watchdog import MAX_RESTARTS, RESTART_WINDOW, Watchdog

RETIRED = 78  # the unit does not restart after this exit status
MODE_VARIABLE = "NPUOPS_MODE"  # one mode to start in, for this supervisor only
_LONGEST_PAUSE = 60
_TIDY_INTERVAL = 3600
_FAREWELL = 3  # for a cluster's workers to hear that the trial has failed


class Stop(BaseException):
    """Unwinds whatever wait is under way."""


class Supervisor:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._launcher = Launcher(service)
        self._watchdog = Watchdog()
        self._trial_id: str | None = None

    def run(self) -> int:
        for signum in (signal.SIGTERM, signal.SIGINT):
            signal.signal(signum, _stop)
        signal.signal(signal.SIGALRM, self._notice_stranded_trial)
        try:
            pending = self._service.live_trial() or {}
            if not pending and self._service.read_state("trial"):
                pending = {**self._service.read_state("trial"), "begun": True}
            self._trial_id = pending.get("id")
            self._launcher.report(phase="waiting", detail="")
            signal.setitimer(signal.ITIMER_REAL, 5, 5)
            if pending and is_worker(pending["record"]):
                goes_on = Follower(self._launcher).run()
            else:
                goes_on = not pending or trial.conduct(self._launcher, pending)
            if goes_on:
                self._keep_up()
            elif pending["record"].get("cluster", {}).get("rank") == 0:
                time.sleep(_FAREWELL)
            # A unit whose file is gone restarts nothing, and would stay listed as failed after any other status.
            return RETIRED if unit_of(self._service).text() else 0
        except Stop:
            return 0
        finally:
            self._shut_down()

    def _notice_stranded_trial(self, _signum: int, _frame: FrameType | None) -> None:
        """A deploy that was cut off between filing its trial and restarting the unit."""
        pending = self._service.read_state("trial")
        if pending and is_worker(pending["record"]) and self._service.status().get("follows"):
            return  # a worker takes up its trials without a restart
        if pending and pending["id"] != self._trial_id and time.time() - pending["touched"] > TRIAL_GRACE:
            self._service.touch_trial(pending)
            with contextlib.suppress(AscendError):
                unit_of(self._service).restart()

    def _keep_up(self) -> None:
        pause = 1.0
        while True:
            record = self._service.proven()
            if record is None:
                say("This service has no proven release. Deploy it.")
                return
            try:
                if is_worker(record):
                    Follower(self._launcher).run()
                    continue
                engine = self._launcher.engine or self._start(record)
                began = time.monotonic()
                failure = self._launcher.describe_failure(self._watch(engine))
                if time.monotonic() - began > _LONGEST_PAUSE:
                    pause = 1
            except (AscendError, OSError) as error:
                failure = str(error)
            summary = "\n".join(line for line in failure.splitlines() if not line.startswith(("  |", "The log's")))
            say(f"{summary}\nStarting again in {pause:g} s.")
            self._launcher.report(phase="crashed", detail=summary, has_crashed=True)
            self._launcher.stop()
            housekeeping.tidy(self._service)
            time.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)

    def _start(self, record: Record) -> Engine:
        if os.environ.get(MODE_VARIABLE) in record["modes"]:
            record = {**record, "modes": [os.environ[MODE_VARIABLE]]}
        started = self._launcher.start(record, patience=None)
        if started != record:
            with contextlib.suppress(OSError):
                self._service.save(started)
        return self._launcher.running

    def _watch(self, engine: Engine) -> str:
        """Returns why the engine has to be started again."""
        self._launcher.report(phase="serving", detail="", has_crashed=False)
        draining.set_closed(self._service, False)
        tidy_at = time.monotonic() + 2
        while True:
            limit = (self._service.proven() or engine.record)["limits"]["watchdog"]
            ending = self._launcher.wait(min(10, limit / 5) if limit else 10)
            if ending:
                return f"{ending}."
            if time.monotonic() > tidy_at:
                threading.Thread(target=housekeeping.tidy, args=(self._service,), daemon=True).start()
                tidy_at = time.monotonic() + _TIDY_INTERVAL
            if not limit or self._watchdog.flat_for(metrics_of(self._service, engine.record), time.monotonic()) < limit:
                self._launcher.report(phase="serving", detail="")
                continue
            fault = f"Watchdog: requests are running, but no token was processed for {limit} s (vllm_watchdog_timeout)."
            if self._watchdog.allow_restart(time.monotonic()):
                return fault
            fault += f" It was restarted {MAX_RESTARTS} times in {RESTART_WINDOW // 3600} hours, and is left as it is."
            if self._service.status().get("phase") != "stalled":
                say(fault)
            self._launcher.report(phase="stalled", detail=fault)

    def _shut_down(self) -> None:
        _ignore_signals()
        service, engine = self._service, self._launcher.engine
        pending = service.read_state("trial")
        if engine and service.status().get("phase") == "serving" and pending and not is_worker(engine.record):
            draining.drain(self._launcher, engine.record, pending["record"]["limits"].get("drain_timeout", 0))
        self._launcher.report(phase="stopping", detail="stopping the engine")
        self._launcher.stop()
        pending = service.read_state("trial")
        if pending and pending["id"] != self._trial_id:
            service.touch_trial(pending)  # the next supervisor waits for the memory, before it starts
            return
        if pending:
            aftermath = "" if pending["was_running"] else trial.retire(self._launcher)
            service.end_trial({"trial": pending["id"], "ok": False, "message": f"{INTERRUPTED}\n{aftermath}"})
        if engine:
            self._launcher.wait_for_memory(engine.record)


def _ignore_signals() -> None:
    signal.setitimer(signal.ITIMER_REAL, 0)
    for signum in (signal.SIGTERM, signal.SIGINT, signal.SIGALRM):
        signal.signal(signum, lambda _signum, _frame: None)  # SIG_IGN would pass to the programs that we run


def _stop(_signum: int, _frame: FrameType | None) -> None:
    _ignore_signals()
    raise Stop
