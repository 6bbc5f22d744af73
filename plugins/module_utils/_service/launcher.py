"""Bring one release up: wait for the host, start the engine, fall back to eager mode, prove it."""

from __future__ import annotations

import contextlib
import os
import time
from typing import Any

from .. import _processes
from .._errors import AscendError
from .._proof import checks
from .._proof.diagnosis import explain
from .._text import redact
from . import gate, housekeeping
from .crew import POLL_SECONDS, Crew
from .engine import Engine, client_for, say
from .runtimes import Container, Processes, runtime_of
from .store import TRIAL_ENV, Record, Service

_LAST_LINES = 12


class Launcher:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.engine: Engine | None = None
        self._crew: Crew | None = None
        self._runtimes: dict[str, Container | Processes] = {}
        self._status: dict[str, Any] = {"pid": os.getpid(), "started": _processes.start_time(os.getpid()), "events": []}

    @property
    def running(self) -> Engine:
        if not self.engine:
            raise AssertionError("No engine was started.")
        return self.engine

    def report(self, **changes: Any) -> None:
        """Publish the phase (waiting, starting, serving, crashed, stalled, stopping) for controllers to read."""
        if any(self._status.get(key) != value for key, value in changes.items()):
            self._status.update(changes)
            with contextlib.suppress(OSError):
                self.service.write_state("status", self._status)

    def announce(self, event: str) -> None:
        """Something that a controller shows at once, without waiting for the outcome."""
        say(event)
        self.report(events=[*self._status["events"][-19:], event])

    def start(self, record: Record, patience: float | None, secret_env: str = "env.sh") -> Record:
        """Returns the record, amended if it took eager mode. `patience` bounds the wait for the host."""
        self._muster(record.get("cluster"))
        while True:
            mode, *fallbacks = record["modes"]
            if self._crew:
                self._crew.call(record, mode, on_trial=secret_env == TRIAL_ENV)
            engine = self.run(record, mode, self._wait_for_host(record, patience), secret_env)
            fault = self._wait_until_ready(engine)
            if not fault:
                self.report(logged=engine.log.figures)
                return record
            failure = self.describe_failure(fault)
            self.report(phase="stopping", detail=fault.partition("\n")[0])
            eager_because = self._graph_failure(engine, fault)
            if not (fallbacks and eager_because):
                raise AscendError(failure, "start_failed")
            self.announce(f"GRAPH MODE FAILED; trying eager mode, which is slower.\n{failure}")
            self.stop()
            record = {**record, "modes": fallbacks, "eager_because": eager_because}

    def leave_crew(self) -> None:
        self._muster(None)

    def _muster(self, cluster: dict[str, Any] | None) -> None:
        if self._crew and not self._crew.leads(cluster):
            self._crew.close()
            self._crew = None
        if cluster and not self._crew:
            self._crew = Crew(self.service, cluster)

    def _graph_failure(self, engine: Engine, fault: str) -> str | None:
        """The error, if eager mode stands a chance after it."""
        stalled = engine.wait(0) is None
        if self._crew and self._crew.fault() and (stalled or self._crew.graph_failure()):
            return self._crew.graph_failure()
        return (engine.log.diagnosis().line or fault) if engine.log.failed_in_graph_mode(stalled) else None

    def open_host(self, record: Record) -> dict[str, str]:
        """The variables for run.sh. Raises with what to wait for."""
        obstacle = self._runtime(record).obstacle()
        if obstacle:
            raise AscendError(obstacle, "blocked")
        return gate.open_for(record)

    def _runtime(self, record: Record) -> Container | Processes:
        """One for each release, since it remembers when it last tried to pull."""
        return self._runtimes.setdefault(record["id"], runtime_of(self.service, record))

    def run(self, record: Record, mode: str, environment: dict[str, str], secret_env: str) -> Engine:
        self.report(phase="starting", release=record["id"], mode=mode, detail="starting the engine")
        self.engine = Engine(self.service, record, mode, {**environment, "NPUOPS_SECRET_ENV": secret_env})
        if self._crew:
            self._crew.go()
        return self.engine

    def _wait_for_host(self, record: Record, patience: float | None) -> dict[str, str]:
        began = time.monotonic()
        said = None
        while True:
            obstacle = self._crew and self._crew.obstacle()
            if not obstacle:
                try:
                    return self.open_host(record)
                except AscendError as error:
                    obstacle = str(error)
            waited = time.monotonic() - began
            if patience is not None and waited > patience:
                raise AscendError(f"The engine could not start within {patience:g} s. {obstacle}", "blocked")
            if obstacle != said and not (self._crew and waited < 2):  # workers take a moment to answer
                say(f"Waiting to start. {obstacle}")
                self.report(phase="waiting", release=record["id"], detail=obstacle)
                said = obstacle
            time.sleep(min(0.2 + waited / 10, 5))

    def wait(self, seconds: float) -> str | None:
        """What has ended the engine, here or on another node; None if it still runs after `seconds`."""
        deadline = time.monotonic() + seconds
        while True:
            status = self.running.wait(min(seconds, POLL_SECONDS) if self._crew else seconds)
            if status is not None:
                return f"vLLM exited with status {status}"
            fault = self._crew.fault() if self._crew else None
            if fault or time.monotonic() >= deadline:
                return fault

    def _wait_until_ready(self, engine: Engine) -> str | None:
        """Returns what happened instead. Only silence runs out of time, however long the start takes."""
        client, log = client_for(self.service, engine.record), engine.log
        limit = engine.record["limits"]["stall_timeout"]
        while not client.is_healthy():
            ending = self.wait(0.1)
            if ending:
                return f"{ending}." if engine.wait(0) is None else f"{ending} while {log.stage}."
            if log.is_doomed():
                return f"vLLM's engine died while {log.stage}."
            if time.monotonic() - log.progressed_at > limit and (not self._crew or self._crew.quiet_for() > limit):
                return f"vLLM stalled while {log.stage}: no progress for {limit} s (vllm_stall_timeout)."
            self.report(detail=log.stage)
        log.mark_ready()
        return None

    def prove(self, record: Record) -> dict[str, Any]:
        self.report(detail="asking the model")
        try:
            return checks.prove(client_for(self.service, record), record["served_names"], record["checks"])
        except AscendError as error:
            died = self.running.wait(0.3) is not None or error.cause in ("unreachable", "http_error")
            fault = explain(redact(f"vLLM started, but failed its proof. {error}", self.service.secrets()))
            raise AscendError(self.describe_failure(fault, quote_log=died), error.cause) from None

    def describe_failure(self, fault: str, quote_log: bool = True) -> str:
        if not self._crew:
            return self._describe_own(fault, quote_log)
        time.sleep(3 * POLL_SECONDS)  # the head often dies of a worker's death, before it has heard of that
        workers = self._crew.fault()
        if workers and self.running.wait(0) is None:
            return f"{workers}."
        own_fault = "vLLM exited." if fault.startswith("Node ") else fault
        own = f"Node {self._crew.head}: {self._describe_own(own_fault, quote_log)}"
        return f"{workers}.\n{own}" if workers else own

    def _describe_own(self, fault: str, quote_log: bool) -> str:
        lines = self.running.log.lines()
        parts = [fault]
        if quote_log:
            parts += [str(self.running.log.diagnosis()), "The log's last lines:" if lines else "It logged nothing."]
            parts += [f"  | {line[:240]}" for line in lines[-_LAST_LINES:]]
        kept = housekeeping.keep_failed_log(self.service, [*lines, fault])
        return "\n".join(filter(None, [*parts, kept and f"The whole log is kept in {kept}."]))

    def stop(self) -> None:
        if self._crew:
            self._crew.dismiss()
        if self.engine:
            self.engine.stop()
            self.engine = None

    def wait_for_memory(self, record: Record) -> None:
        limit = (self.service.proven() or record)["limits"]["stop_timeout"]
        deadline = time.monotonic() + limit
        held = gate.survivors(record)
        while held and time.monotonic() < deadline:
            if self.service.read_state("trial").get("id") not in (None, self._status.get("trial")):
                return  # a deploy has come meanwhile, whose supervisor goes on waiting
            self.report(detail=f"waiting for the memory. {held}")
            time.sleep(0.3)
            held = gate.survivors(record)
        if held:
            message = f"The engine was stopped, but its cards were not free {limit} s later. {held}"
            say(message)
            self.report(survivors=message)
