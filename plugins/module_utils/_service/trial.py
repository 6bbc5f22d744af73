"""The transaction, as the supervisor runs it: a candidate is proven and kept, or the proven release comes back."""

from __future__ import annotations

import contextlib
from typing import Any

from .._errors import AscendError
from . import batch, draining
from .launcher import Launcher
from .runtimes import runtime_of
from .store import INTERRUPTED, TRIAL_ENV, Record, Service, is_worker
from .units import unit_of


def conduct(launcher: Launcher, trial: dict[str, Any]) -> bool:
    """Returns whether the service should go on running. If it is up already, the launcher has its engine."""
    service = launcher.service
    launcher.report(trial=trial["id"])
    failure = INTERRUPTED
    if trial.get("begun"):
        runtime_of(service, trial["record"]).end()  # a supervisor that was killed leaves its engine running
    else:
        service.touch_trial({**trial, "begun": True})
        draining.set_closed(service, True)
        try:
            record = {**trial["record"], "trial": trial["id"]}
            record = launcher.start(record, record["limits"]["stop_timeout"], TRIAL_ENV)
            proof = launcher.prove(record)
            if trial.get("batch"):
                _run_batch(launcher, record, trial["batch"])
            else:
                keep(launcher, record)
        except AscendError as error:
            failure = str(error)
        except OSError as error:
            failure = f"The release could not be started or saved: {error}. Check the disk with `df -h`."
        else:
            succeed(service, trial, proof)
            return not trial.get("batch")
    proven = service.proven()
    resume = proven is not None and trial["was_running"]
    if proven and resume and not is_worker(proven) and (_differs(proven, trial["record"]) or trial.get("new_secrets")):
        launcher.announce(f"{failure}\nRolling back to release {proven['id']}.")
        launcher.stop()
        aftermath = _roll_back(launcher, proven)
    else:
        launcher.stop()
        aftermath = "It keeps trying; there is no other release to go back to." if resume else retire(launcher)
    service.end_trial({"trial": trial["id"], "ok": False, "message": f"{failure}\n{aftermath}"})
    return resume


def succeed(service: Service, trial: dict[str, Any], proof: dict[str, Any]) -> None:
    if trial.get("drop_keys") and service.proven():
        with contextlib.suppress(OSError):  # the next deploy sees them, and tries again
            service.save_keys([])
    service.end_trial({"trial": trial["id"], "ok": True, **proof})


def _differs(proven: Record, candidate: Record) -> bool:
    """A head's own files may stay the same while those of another node change."""
    return any(proven.get(key) != candidate.get(key) for key in ("id", "cluster"))


def _run_batch(launcher: Launcher, record: Record, folder: str) -> None:
    """Its release is never kept, so the cards come free whether or not a controller is watching."""
    batch.run(launcher, record, folder)
    launcher.stop()
    launcher.wait_for_memory(record)
    retire(launcher)


def keep(launcher: Launcher, record: Record) -> None:
    service = launcher.service
    unit_of(service).set_enabled(True)
    with service.store.lock():
        service.commit(record)
    draining.set_closed(service, False)
    launcher.report(phase="serving", detail="")


def _roll_back(launcher: Launcher, proven: Record) -> str:
    what = f"release {proven['id']} ({proven['served_names'][0]})"
    try:
        started = launcher.start(proven, proven["limits"]["stop_timeout"])
    except (AscendError, OSError) as error:
        launcher.stop()
        return f"THE SERVICE IS DOWN: the last proven {what} did not start either. It keeps trying.\n{error}"
    try:
        launcher.prove(started)
    except AscendError as error:
        return f"Rolled back to {what}, BUT IT NO LONGER PASSES ITS PROOF.\n{error}"
    finally:
        draining.set_closed(launcher.service, False)
        launcher.report(phase="serving", detail="")
    return f"Rolled back: {what} is serving again, and passed its proof."


def retire(launcher: Launcher) -> str:
    """After a failed trial of a service that was not running before it."""
    service = launcher.service
    if service.proven():
        unit_of(service).set_enabled(False)
        return "The service stays stopped, as it was."
    with service.store.lock():
        unit_of(service).remove()
        service.delete(keep=("logs",))
    return "Nothing is left running, and the cards and the port are free again."
