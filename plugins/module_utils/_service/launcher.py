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
from .engine import Engine, client_for, say
from .runtimes import runtime_of
from .store import Record, Service

_LAST_LINES = 12
_DOOMED_PATIENCE = 15  # a server whose engine has died sometimes hangs instead of exiting


class Launcher:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.engine: Engine | None = None
        self._status: dict[str, Any] = {"pid": os.getpid(), "started": _processes.start_time(os.getpid()), "events": []}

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
        while True:
            mode, *fallbacks = record["modes"]
            environment = {**self._wait_for_host(record, patience), "NPUOPS_SECRET_ENV": secret_env}
            self.report(phase="starting", release=record["id"], mode=mode, detail="starting the engine")
            self.engine = engine = Engine(self.service, record, mode, environment)
            fault = self._wait_until_ready(engine)
            if not fault:
                self.report(logged=engine.log.figures)
                return record
            failure = self.describe_failure(fault)
            self.report(phase="stopping", detail=fault)
            if not (fallbacks and engine.log.failed_in_graph_mode(stalled=engine.wait(0) is None)):
                raise AscendError(failure, "start_failed")
            self.announce(f"GRAPH MODE FAILED; trying eager mode, which is slower.\n{failure}")
            self.stop()
            record = {**record, "modes": fallbacks, "eager_because": engine.log.diagnosis().line or fault}

    def _wait_for_host(self, record: Record, patience: float | None) -> dict[str, str]:
        runtime = runtime_of(self.service, record)
        began = time.monotonic()
        said = None
        while True:
            obstacle = runtime.obstacle()
            if not obstacle:
                try:
                    return gate.open_for(record)
                except AscendError as error:
                    obstacle = str(error)
            waited = time.monotonic() - began
            if patience is not None and waited > patience:
                raise AscendError(f"The engine could not start within {patience:g} s. {obstacle}", "blocked")
            if obstacle != said:
                say(f"Waiting to start. {obstacle}")
                self.report(phase="waiting", release=record["id"], detail=obstacle)
                said = obstacle
            time.sleep(min(0.2 + waited / 10, 5))

    def _wait_until_ready(self, engine: Engine) -> str | None:
        """Returns what happened instead. Only silence runs out of time, however long the start takes."""
        client, log = client_for(self.service, engine.record), engine.log
        limit = engine.record["limits"]["stall_timeout"]
        while not client.is_healthy():
            status = engine.wait(0.1)
            now = time.monotonic()
            if status is not None:
                return f"vLLM exited with status {status} while {log.stage}."
            if log.doomed_at and now - log.doomed_at > _DOOMED_PATIENCE:
                return f"vLLM's engine died while {log.stage}."
            if now - log.progressed_at > limit:
                return f"vLLM stalled while {log.stage}: no progress for {limit} s (vllm_stall_timeout)."
            self.report(detail=log.stage)
        log.mark_ready()
        return None

    def prove(self, record: Record) -> dict[str, Any]:
        assert self.engine
        self.report(detail="asking the model")
        try:
            return checks.prove(client_for(self.service, record), record["served_names"], record["checks"])
        except AscendError as error:
            died = self.engine.wait(0.3) is not None or error.cause in ("unreachable", "http_error")
            fault = explain(redact(f"vLLM started, but failed its proof. {error}", self.service.secrets()))
            raise AscendError(self.describe_failure(fault, quote_log=died), error.cause) from None

    def describe_failure(self, fault: str, quote_log: bool = True) -> str:
        assert self.engine
        lines = self.engine.log.lines()
        parts = [fault]
        if quote_log:
            parts += [str(self.engine.log.diagnosis()), "The log's last lines:" if lines else "It logged nothing."]
            parts += [f"  | {line[:240]}" for line in lines[-_LAST_LINES:]]
        kept = housekeeping.keep_failed_log(self.service, [*lines, fault])
        return "\n".join(filter(None, [*parts, kept and f"The whole log is kept in {kept}."]))

    def stop(self) -> None:
        if self.engine:
            self.engine.stop()
            self.engine = None
