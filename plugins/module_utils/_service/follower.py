"""The supervisor of a cluster's worker. It runs, keeps and drops whichever release its head does (see crew.py)."""

from __future__ import annotations

import contextlib
import time
from typing import Any

from .._errors import AscendError
from . import housekeeping, trial
from .beacon import SILENCE_SECONDS, Beacon
from .crew import POLL_SECONDS
from .engine import say
from .launcher import Launcher
from .store import TRIAL_ENV, Record, is_worker

_TRIAL_PATIENCE = 60  # for the head to take up a trial that was filed here, besides draining and stopping


class Follower:
    def __init__(self, launcher: Launcher) -> None:
        self._launcher, self._service = launcher, launcher.service
        self._answer: dict[str, Any] = {}
        self._environment: dict[str, str] = {}
        self._heard_at = time.monotonic()
        self._trial_seen_at: dict[str, float] = {}
        self._goes_on = True

    def run(self) -> bool:
        """Returns once this host is no worker any more, with whether the service should go on."""
        beacon: Beacon | None = None
        self._launcher.leave_crew()
        self._launcher.report(follows=True)
        try:
            while self._goes_on:
                pending = self._service.read_state("trial")
                record = pending["record"] if pending and is_worker(pending["record"]) else self._service.proven()
                if not record or not is_worker(record):
                    break
                if beacon and (beacon.addresses, beacon.port) != Beacon.place_of(record["cluster"]):
                    beacon.close()
                    beacon = None
                beacon = beacon or Beacon(record["cluster"], lambda: self._answer)
                self._step(beacon.ask(0), record["cluster"], pending if record is pending.get("record") else {})
                time.sleep(POLL_SECONDS)
        finally:
            self._launcher.report(follows=False)
            if beacon:
                beacon.close()
        self._launcher.stop()
        return self._goes_on

    def _step(self, head: dict[str, Any] | None, cluster: dict[str, Any], pending: dict[str, Any]) -> None:
        address, head_name = cluster["nodes"][cluster["rank"]]["address"], cluster["nodes"][0]["name"]
        if head:
            self._heard_at = time.monotonic()
            self._obey(head, address, pending)
        if not self._answer.get("call") or time.monotonic() - self._heard_at > SILENCE_SECONDS:
            self._rest()
            self._launcher.report(phase="waiting", detail=f"waiting for the head, {head_name}")
        if pending:
            self._settle(head or {}, head_name, pending)
        elif head and not head["on_trial"]:
            self._keep_in_step(head, address)

    def _rest(self, call: str | None = None) -> None:
        self._launcher.stop()
        self._answer = {"call": call}

    def _obey(self, head: dict[str, Any], address: str, pending: dict[str, Any]) -> None:
        call = head["call"]
        if address not in call.get("releases", {}):
            self._rest()
            return
        if call["id"] != self._answer.get("call"):
            if call["go"]:
                return  # it was made of an earlier supervisor; the head notices, and calls again
            self._rest(call["id"])
        if self._launcher.engine or self._answer.get("failure"):
            self._watch(head["serving"])
            return
        is_trial = bool(pending) and pending["id"] == call["trial"]
        record = pending["record"] if is_trial else self._service.release(call["releases"][address])
        if not self._answer.get("ready"):
            self._get_ready(record)
        elif call["go"] and record:
            self._launcher.run(record, call["mode"], self._environment, TRIAL_ENV if is_trial else "env.sh")

    def _get_ready(self, record: Record | None) -> None:
        try:
            if not record:
                raise AscendError("It lacks the release. Deploy the cluster again.")
            self._environment = self._launcher.open_host(record)
            self._answer = {"call": self._answer["call"], "ready": True}
        except AscendError as error:
            self._answer = {**self._answer, "obstacle": str(error)}
            self._launcher.report(phase="waiting", detail=str(error))

    def _watch(self, head_is_serving: bool) -> None:
        engine = self._launcher.engine
        if not engine:
            return
        status = engine.wait(0)
        if status is None and not engine.log.is_doomed():
            if head_is_serving:
                engine.log.mark_ready()
            self._answer = {**self._answer, "quiet_for": time.monotonic() - engine.log.progressed_at}
            self._launcher.report(
                phase="serving" if head_is_serving else "starting", detail="" if head_is_serving else engine.log.stage
            )
            return
        fault = "vLLM's engine died." if status is None else f"vLLM exited with status {status}."
        in_graph_mode = not head_is_serving and engine.log.failed_in_graph_mode()
        graph_failure = (engine.log.diagnosis().line or fault) if in_graph_mode else None
        self._answer = {
            **self._answer,
            "failure": self._launcher.describe_failure(fault),
            "graph_failure": graph_failure,
        }
        say(fault)
        self._launcher.report(phase="crashed", detail=fault)
        self._launcher.stop()

    def _settle(self, head: dict[str, Any], head_name: str, pending: dict[str, Any]) -> None:
        service, trial_id = self._service, pending["id"]
        if head.get("on_trial") == trial_id or trial_id not in self._trial_seen_at:
            self._trial_seen_at = {trial_id: time.monotonic()}
        if head.get("proven_trial") == trial_id:
            trial.keep(self._launcher, {**pending["record"], "trial": trial_id})
            trial.succeed(service, pending, {"answers": []})
        elif self._is_over(head, pending):
            if not pending["was_running"]:
                self._launcher.stop()
                self._goes_on = False
            aftermath = "It goes back with the head." if self._goes_on else trial.retire(self._launcher)
            service.end_trial(
                {
                    "trial": trial_id,
                    "ok": False,
                    "message": f"The head, {head_name}, did not prove the release. {aftermath}",
                }
            )
        else:
            service.touch_trial(pending)

    def _is_over(self, head: dict[str, Any], pending: dict[str, Any]) -> bool:
        limits, trial_id = pending["record"]["limits"], pending["id"]
        patience = _TRIAL_PATIENCE + limits["drain_timeout"] + limits["stop_timeout"]
        return head.get("ended_trial") == trial_id or time.monotonic() - self._trial_seen_at[trial_id] > patience

    def _keep_in_step(self, head: dict[str, Any], address: str) -> None:
        """After the rollback playbook, which only the head carries out."""
        wanted = self._service.release(head["proven"].get(address))
        if wanted and wanted["id"] != (self._service.proven() or {}).get("id"):
            with contextlib.suppress(OSError):
                self._service.stage_secret_env(None)
                trial.keep(self._launcher, wanted)
        if head["serving"] and not self._answer.get("tidied"):
            self._answer = {**self._answer, "tidied": True}
            housekeeping.tidy(self._service, also_kept=head["previous"].get(address))
