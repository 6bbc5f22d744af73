"""Bring one release up: wait for the host, start the engine, fall back to eager mode, prove it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._contract.errors import AscendError
from .._diagnosis.diagnosis import explain
from .._store import data_home
from .._store.secret_files import TRIAL_ENV
from .._store.store import Instance
from .._system.text import redact
from .._verify import checks
from . import accounts, housekeeping
from .cluster import partners
from .cluster.head import Workers
from .cluster.heartbeat import POLL_SECONDS
from .dependencies import Dependencies
from .engine import Engine
from .log import log_line
from .reporter import Reporter
from .runtimes import Runtime

if TYPE_CHECKING:
    from .._contract.checks import Answers
    from .._contract.records import Cluster, Record

_LAST_LINES = 12


class Launcher(Reporter):
    """Starts and stops the engine of one instance, and reports on it."""

    def __init__(self, instance: Instance, uses: Dependencies) -> None:
        super().__init__(instance)
        self.uses, self.clock = uses, uses.clock
        self.engine: Engine | None = None
        self.has_started = False
        self._workers: Workers | None = None
        self._runtimes: dict[str, Runtime] = {}

    @property
    def running(self) -> Engine:
        if not self.engine:
            raise AssertionError("No engine was started.")
        return self.engine

    def start(
        self, record: Record, timeout: float | None, secret_env: str = "env.sh", falls_back: bool = True
    ) -> Record:
        """Start the release, and return its record, which says if it took eager mode.

        `timeout` limits the wait for the host.
        """
        self._lead(record.get("cluster"))
        while True:
            mode, *others = record["modes"]
            fallbacks = [each for each in others if each == "eager" and falls_back]
            if self._workers:
                self._workers.request_start(record, mode, on_trial=secret_env == TRIAL_ENV)
            engine = self.run(record, mode, self._wait_for_host(record, timeout), secret_env)
            fault = self._wait_until_ready(engine)
            if not fault:
                self.report({"logged": engine.log.figures})
                return record
            failure = self.describe_failure(fault)
            self.report({"phase": "stopping", "detail": fault.partition("\n")[0]})
            eager_because = self._graph_failure(engine, fault)
            if not (fallbacks and eager_because):
                raise AscendError(failure, "start_failed")
            self.announce(f"GRAPH MODE FAILED; trying eager mode, which is slower.\n{failure}")
            self.note_fallback(record, "graph mode -> eager mode", failure)
            self.stop()
            record = {**record, "modes": fallbacks, "eager_because": eager_because}

    def note_fallback(self, record: Record, changes: str, failure: str) -> None:
        trial = self.instance.trial()
        if not trial or "by" in trial:
            self.instance.note(record, {"what": "fallback", "by": "the host", "changes": changes, "detail": failure})

    def stop_leading(self) -> None:
        self._lead(None)

    def _lead(self, cluster: Cluster | None) -> None:
        if self._workers and not self._workers.leads(cluster):
            self._workers.close()
            self._workers = None
        if cluster and not self._workers:
            self._workers = Workers(self.instance, cluster, self.uses)

    def _graph_failure(self, engine: Engine, fault: str) -> str | None:
        """Return the error, if eager mode stands a chance after it."""
        stalled = engine.wait(0) is None
        if self._workers and self._workers.fault() and (stalled or self._workers.graph_failure()):
            return self._workers.graph_failure()
        return (engine.log.diagnosis().line or fault) if engine.log.failed_in_graph_mode(stalled) else None

    def check_host(self, record: Record) -> dict[str, str]:
        """Return the variables for run.sh, or raise what has to be waited for."""
        obstacle = self._runtime(record).obstacle() or partners.obstacle(record, self.uses)
        if obstacle:
            raise AscendError(obstacle, "blocked")
        return self.uses.check_host(record)

    def _runtime(self, record: Record) -> Runtime:
        """Return the release's runtime. It is cached, because it remembers when it last tried to pull."""
        return self._runtimes.setdefault(record["id"], self.uses.runtime_of(record))

    def run(self, record: Record, mode: str, environment: dict[str, str], secret_env: str) -> Engine:
        self.report({"phase": "starting", "release": record["id"], "mode": mode, "detail": "starting the engine"})
        self._move_large_folders(is_trial=secret_env == TRIAL_ENV)
        if secret_env == TRIAL_ENV:
            self.instance.secret_files.activate()
        accounts.hand_over(self.instance, record.get("account"))
        self.engine = self.uses.start_engine(record, mode, {**environment, "NPUOPS_SECRET_ENV": secret_env})
        self.has_started = True
        if self._workers:
            self._workers.go()
        return self.engine

    def _move_large_folders(self, is_trial: bool) -> None:
        """A failed move fails a trial. A proven release starts all the same, with its folders where they are."""
        try:
            data_home.settle(self.instance)
        except (AscendError, OSError) as error:
            data_home.give_up(self.instance)
            if is_trial:
                raise AscendError(f"The move to vllm_home failed. {error}", "blocked") from None
            log_line(str(error))

    def _wait_for_host(self, record: Record, timeout: float | None) -> dict[str, str]:
        began = self.clock.now()
        said = None
        while True:
            obstacle = self._workers.obstacle() if self._workers else None
            if not obstacle:
                try:
                    return self.check_host(record)
                except AscendError as error:
                    obstacle = str(error)
            waited = self.clock.now() - began
            if timeout is not None and waited > timeout:
                raise AscendError(f"The engine could not start within {timeout:g} s. {obstacle}", "blocked")
            if obstacle != said and not (self._workers and waited < 2):  # workers take a moment to answer
                log_line(f"Waiting to start. {obstacle}")
                self.report({"phase": "waiting", "release": record["id"], "detail": obstacle})
                said = obstacle
            self.clock.sleep(min(0.2 + waited / 10, 5))

    def wait(self, seconds: float) -> str | None:
        """Return what has ended the engine, here or on another node, or None if it still runs after `seconds`."""
        deadline = self.clock.now() + seconds
        while True:
            status = self.running.wait(min(seconds, POLL_SECONDS) if self._workers else seconds)
            if status is not None:
                return f"vLLM exited with status {status}"
            fault = self._workers.fault() if self._workers else None
            if fault or self.clock.now() >= deadline:
                return fault

    def _wait_until_ready(self, engine: Engine) -> str | None:
        """Wait for the API, and return what went wrong."""
        client, log = self.uses.client_for(engine.record), engine.log
        limit, outer_limit = engine.record["limits"]["stall_timeout"], engine.record["limits"].get("start_timeout")
        began = self.clock.now()
        while not client.is_healthy():
            ending = self.wait(0.1)
            if ending:
                return f"{ending}." if engine.wait(0) is None else f"{ending} while {log.stage}."
            if log.hangs_after_fatal_error():
                return f"vLLM's engine died while {log.stage}."
            if self.clock.now() - log.progressed_at > limit and (
                not self._workers or self._workers.quiet_for() > limit
            ):
                return f"vLLM stalled while {log.stage}: no progress for {limit} s (vllm_stall_timeout)."
            if outer_limit and self.clock.now() - began > outer_limit:
                return f"vLLM was still {log.stage} after {outer_limit} s (vllm_start_timeout)."
            self.report({"detail": log.stage})
        log.mark_ready()
        return None

    def prove(self, record: Record) -> Answers:
        self.report({"detail": "asking the model"})
        try:
            return checks.prove(self.uses.client_for(record), record["served_names"], record["checks"])
        except AscendError as error:
            died = self.running.wait(0.3) is not None or error.cause in ("unreachable", "http_error")
            fault = explain(redact(f"vLLM started, but failed its proof. {error}", self.instance.secret_files.values()))
            raise AscendError(self.describe_failure(fault, quote_log=died), error.cause) from None

    def describe_failure(self, fault: str, quote_log: bool = True) -> str:
        if not self._workers:
            return self._describe_own(fault, quote_log)
        self.clock.sleep(3 * POLL_SECONDS)  # the head often dies of a worker's death, before it has heard of that
        workers = self._workers.fault()
        if workers and self.running.wait(0) is None:
            return f"{workers}."
        own_fault = "vLLM exited." if fault.startswith("Node ") else fault
        own = f"Node {self._workers.head}: {self._describe_own(own_fault, quote_log)}"
        return f"{workers}.\n{own}" if workers else own

    def _describe_own(self, fault: str, quote_log: bool) -> str:
        lines = self.running.log.lines()
        parts = [fault]
        if quote_log:
            parts += [str(self.running.log.diagnosis()), "The log's last lines:" if lines else "It logged nothing."]
            parts += [f"  | {line[:240]}" for line in lines[-_LAST_LINES:]]
        kept = housekeeping.keep_failed_log(self.instance, [*lines, fault])
        return "\n".join(filter(None, [*parts, kept and f"The whole log is kept in {kept}."]))

    def stop(self) -> None:
        if self._workers:
            self._workers.withdraw_request()
        if self.engine:
            self.engine.stop()
            self.engine = None

    def wait_for_memory(self, record: Record) -> None:
        limit = (self.instance.proven() or record)["limits"]["stop_timeout"]
        deadline = self.clock.now() + limit
        held = self.uses.find_survivors(record)
        while held and self.clock.now() < deadline:
            trial = self.instance.trial()
            if trial and trial["id"] != self._status.get("trial"):
                return  # a deploy has come meanwhile, whose supervisor goes on waiting
            self.report({"detail": f"waiting for the memory. {held}"})
            self.clock.sleep(0.3)
            held = self.uses.find_survivors(record)
        if held:
            message = f"The engine was stopped, but its cards were not free {limit} s later. {held}"
            log_line(message)
            self.report({"survivors": message})
