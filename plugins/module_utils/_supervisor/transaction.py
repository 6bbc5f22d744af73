"""The transaction, as the supervisor runs it: a candidate is proven and kept, or the proven release comes back."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._contract.errors import AscendError
from .._store.records import is_open, is_worker
from .._store.store import INTERRUPTED, Instance
from . import batch, fallback, measuring, takeover
from .launcher import Launcher

if TYPE_CHECKING:
    from .._contract.checks import Answer
    from .._contract.records import Outcome, Record, Trial


def run(launcher: Launcher, trial: Trial) -> bool:
    """Run the trial, and return whether the instance goes on. If it is up already, the launcher has its engine."""
    instance = launcher.instance
    launcher.report({"trial": trial["id"]})
    if trial.get("measure_seconds"):
        return _run_measurement(launcher, trial)
    failure = INTERRUPTED
    if instance.proven_trial() == trial["id"]:  # the last supervisor was killed just after that
        succeed(instance, trial, [])
        return True
    if trial.get("begun"):
        launcher.uses.runtime_of(trial["record"]).end()  # a supervisor that was killed leaves its engine running
    else:
        try:
            instance.touch_trial({**trial, "begun": True})
            instance.set_draining(True)
            takeover.stop_predecessor(instance)
            record, proof = fallback.start_and_prove(launcher, {**trial["record"], "trial": trial["id"]})
            batch_folder = trial.get("batch")
            if batch_folder:
                _run_batch(launcher, record, batch_folder)
            else:
                keep(launcher, record)
        except AscendError as error:
            failure = str(error)
        except OSError as error:
            failure = f"The release could not be started or saved: {error}. Check the disk with `df -h`."
        else:
            succeed(instance, trial, proof["answers"])
            return not trial.get("batch")
    proven = instance.proven()
    resume = proven is not None and trial["was_running"]
    keeps_keys = proven is not None and instance.secret_files.changes_keys()
    if resume and trial.get("is_joint"):
        launcher.stop()
        result = ""
    elif (
        proven and resume and not is_worker(proven) and (_differs(proven, trial["record"]) or trial.get("new_secrets"))
    ):
        launcher.announce(f"{failure}\nRolling back to release {proven['id']}.")
        launcher.stop()
        instance.settle_secrets()
        result = _roll_back(launcher, proven)
    else:
        launcher.stop()
        if takeover.saved(instance) and launcher.has_started:
            launcher.wait_for_memory(trial["record"])
        result = "It keeps trying; there is no other release to go back to." if resume else undo_start(launcher)
    if keeps_keys:
        result += "\nThe change of vllm_api_key is undone too: the service has the keys that it had before, if any."
    if proven and resume and is_open(proven, instance.keys()):
        result += f"\nAs before, it listens on {proven['listen']} without a key."
    instance.end_trial({"trial": trial["id"], "ok": False, "message": f"{failure}\n{result}".strip()})
    return resume


def succeed(instance: Instance, trial: Trial, answers: list[Answer]) -> None:
    instance.end_trial({"trial": trial["id"], "ok": True, "answers": answers})


def _differs(proven: Record, candidate: Record) -> bool:
    """Return whether there is anything to roll back.

    A head's own files may stay the same while those of another node change.
    """
    return proven["id"] != candidate["id"] or proven.get("cluster") != candidate.get("cluster")


def _run_batch(launcher: Launcher, record: Record, folder: str) -> None:
    """Run a batch, and free its cards. That needs no controller, since its release is never kept."""
    batch.run(launcher, record, folder)
    launcher.stop()
    launcher.wait_for_memory(record)
    undo_start(launcher)


def _run_measurement(launcher: Launcher, trial: Trial) -> bool:
    """Measure a release, and drop it. A service that has made room for it then starts again, as after a crash."""
    instance = launcher.instance
    outcome: Outcome = {"trial": trial["id"], "ok": False, "message": INTERRUPTED}
    if not trial.get("begun"):
        try:
            instance.touch_trial({**trial, "begun": True})
            record, proof = fallback.start_and_prove(launcher, {**trial["record"], "trial": trial["id"]})
            measured = measuring.run(launcher, record, trial["measure_seconds"] or 0)
            outcome = {"trial": trial["id"], "ok": True, "answers": proof["answers"], "measured": measured}
        except (AscendError, OSError) as error:
            outcome["message"] = str(error)
    launcher.stop()
    launcher.uses.runtime_of(trial["record"]).end()  # that of a supervisor that was killed
    launcher.wait_for_memory(trial["record"])
    if not trial["was_running"]:
        undo_start(launcher)
    instance.end_trial(outcome)
    return trial["was_running"]


def keep(launcher: Launcher, record: Record) -> None:
    instance = launcher.instance
    launcher.uses.unit.set_enabled(True)
    with instance.store.lock():
        instance.commit(record)
    takeover.forget_predecessor(instance)
    instance.set_draining(False)
    launcher.report({"phase": "serving", "detail": ""})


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
        launcher.instance.set_draining(False)
        launcher.report({"phase": "serving", "detail": ""})
    return f"Rolled back: {what} is serving again, and passed its proof."


def undo_start(launcher: Launcher) -> str:
    """Undo the failed trial of an instance that was not running before it, and say what is left."""
    instance = launcher.instance
    if instance.linked_release("proven"):
        launcher.uses.unit.set_enabled(False)
        return "The service stays stopped, as it was."
    restored = takeover.restore_predecessor(instance)
    with instance.store.lock():
        launcher.uses.unit.remove()
        instance.discard()
    return restored or "Nothing is left running, and the cards and the port are free again."
