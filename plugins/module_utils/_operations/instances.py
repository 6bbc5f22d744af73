"""What a controller can ask of an instance. Each operation returns quickly; `follow` reports on the rest."""

from __future__ import annotations

import base64
import os
import shutil
import signal
import time
import uuid
from typing import TYPE_CHECKING, Sequence, cast

from .._contract.errors import AscendError
from .._model import weights
from .._npu import inventory, occupancy
from .._store import data_home
from .._store.differences import differences
from .._store.history import UNFINISHED
from .._store.records import is_open, is_running, is_worker
from .._store.routes import forbidden_ports, read_routes
from .._store.secret_files import KEYS
from .._store.store import Instance, Store
from .._store.units import unit_of
from .._supervisor import preflight, takeover
from .._supervisor.engine import client_for
from .._supervisor.runtimes import drop_unused_tags, end_orphans, runtime_of
from .._system import processes
from .._system.files import make_directory, write_atomically
from .._system.text import listing
from .._verify import checks

if TYPE_CHECKING:
    from .._contract.npus import BusyCard, Holder
    from .._contract.orders import Order, Secrets, Ticket
    from .._contract.records import Record, Trial

KILL_GRACE = 15


def deploy(instance: Instance, order: Order, secrets: Secrets, archive: str, is_held: bool = False) -> Ticket:
    """Begin a trial of the order's release. Nothing stops before everything is checked and written."""
    with instance.store.lock():
        require_unchanged(instance, order["base"])
        predecessor, secrets = takeover.read(order["takes_over"]) if "takes_over" in order else (None, secrets)
        _require_room(instance, order["record"], order["kill"], order.get("takes_over"))
        require_key_kept(instance, secrets)
        warnings = _rollback_warnings(instance, order["record"])
        trial = _trial_of(instance, order["record"], order.get("trial"))
        try:
            instance.keep_damaged_files()
            instance.stage(order["record"]["id"], order["files"])
            if is_worker(order["record"]) and not instance.release(order["record"]["id"]):
                instance.save(order["record"])  # the head may prove it while this host is down
            data_home.ask_for(instance, order.get("data_home"))
            install(instance, order["unit"], archive)
            if is_held:
                instance.hold(True)
            new_secrets = instance.secret_files.stage(trial["id"], secrets["keys"], secrets["secret_env"])
            if predecessor:
                takeover.save(instance, predecessor)
                unit_of(instance).set_enabled(True)  # so that a boot brings the container back
        except (OSError, AscendError):
            if not instance.linked_release("proven"):
                unit_of(instance).remove()
                instance.discard()
            raise
        runtime_of(instance, order["record"]).preserve()
        processes.end(order["kill"], KILL_GRACE)
        trial.update({"batch": order.get("batch"), "measure_seconds": order.get("measure_seconds")})
        ticket = _begin(instance, {**trial, "new_secrets": new_secrets}, order)
        return {**ticket, "warnings": warnings}


def refresh(instance: Instance, order: Order, secrets: Secrets, archive: str) -> Ticket:
    """Apply what needs no restart: keys, limits, questions, the unit and the supervisor's code."""
    running, questions = instance.proven(), order["record"]["checks"]
    can_ask = not instance.secret_files.has_damaged_keys()
    if running and running["checks"] != questions and instance.status().get("phase") == "serving" and can_ask:
        # Questions that it cannot answer would fail every later start and rollback.
        checks.prove(client_for(instance, running), running["served_names"], questions)
    with instance.store.lock():
        proven = cast("Record", require_unchanged(instance, order["base"]))
        require_key_kept(instance, secrets)
        instance.keep_damaged_files()
        install(instance, order["unit"], archive)
        changes = "its keys" if secrets["keys"] != instance.keys() else "its limits, questions, unit or supervisor"
        instance.note(proven, {"what": "update", "by": order.get("by", ""), "changes": f"{changes}, without a restart"})
        instance.secret_files.save_keys(secrets["keys"])
        limits, guarded = order["record"]["limits"], bool(secrets["keys"])
        proven = {**proven, "split": order["record"]["split"]} if "split" in order["record"] else proven
        instance.save({**proven, "limits": limits, "checks": questions, "guarded": guarded})
        unit_of(instance).set_enabled(True)
    return {}


def admit(instance: Instance, keys: list[str]) -> Ticket:
    """Let a running engine take new keys beside its own, so that a gateway can change to them before it does."""
    with instance.store.lock():
        present = instance.keys()
        added = [key for key in keys if present and key not in present]
        if added:
            instance.secret_files.save_keys(present + added)
    return {"changed": bool(added)}


def start(instance: Instance, order: Order) -> Ticket:
    with instance.store.lock():
        record = instance.proven()
        if not record:
            raise AscendError(f"The service {instance.id} is not deployed here. Run the deploy playbook.", "absent")
        _require_ours(instance)
        if is_worker(record):
            changed = not (instance.status() and unit_of(instance).is_enabled())
            unit_of(instance).set_enabled(True)
            if not instance.status():
                unit_of(instance).restart()
            return {"changed": changed}
        if instance.status().get("phase") in ("serving", "starting") or instance.live_trial():
            changed = not unit_of(instance).is_enabled()
            unit_of(instance).set_enabled(True)
            return {"awaits": "ready", "changed": changed}
        require_unchanged(instance, record["id"])
        return _begin_again(instance, record, order)


def prove_again(instance: Instance, order: Order) -> Ticket:
    with instance.store.lock():
        return _begin_again(instance, cast("Record", instance.proven()), order)


def roll_back(instance: Instance, order: Order) -> Ticket:
    if is_worker(instance.proven()):
        return {"changed": False}  # it goes where its head does
    with instance.store.lock():
        record = instance.previous()
        if not record:
            raise AscendError(f"The service {instance.id} has no earlier release to go back to.", "absent")
        current = instance.proven()
        proven = require_unchanged(instance, current["id"] if current else None) or record
        # The drain is that of the running release, and the unit allows only so much time for it.
        record = {**record, "limits": {**record["limits"], "drain_timeout": proven["limits"].get("drain_timeout", 0)}}
        lacking = _what_is_gone(instance, record)
        if record["guarded"] and not instance.is_guarded():
            lacking = "it had an API key, and none is set now. Deploy its settings with vllm_api_key instead"
        if lacking:
            raise AscendError(f"Release {record['id']} cannot come back: {lacking}. Nothing was changed.", "gone")
        opens = is_open(record, instance.keys()) and not is_open(proven, instance.keys())
        warning = f"Release {record['id']} listens on {record['listen']} without a key: anyone who reaches the host"
        warning += " can use it again. Deploy it with vllm_api_key, or with vllm_listen=127.0.0.1."
        return {**_begin_again(instance, record, order), "warnings": [warning] if opens else []}


def stop(instance: Instance) -> Ticket:
    if instance.rollout():
        return {"changed": False, "awaits": "settled"}  # it ends by itself, once it finds its instances stopped
    unit = unit_of(instance)
    end_orphans(instance)
    if unit.is_foreign() or not (instance.status() or unit.is_enabled()):
        return {"changed": False}
    with instance.store.lock():
        unit.set_enabled(False)
        pending = instance.trial()
        if pending and not pending.get("begun"):
            instance.end_trial({"trial": pending["id"], "ok": False, "message": "The service was stopped meanwhile."})
        unit.stop()
    return {"awaits": "stopped"}


def remove(instance: Instance) -> Ticket:
    """Remove the unit and the files of an instance that has stopped."""
    unit = unit_of(instance)
    if instance.is_foreign() or (not os.path.isdir(instance.home) and (unit.is_foreign() or not unit.text())):
        return {"changed": False}
    with instance.store.lock():
        if instance.status() or instance.rollout():
            raise AscendError(f"The service {instance.id} was started again meanwhile, and is kept.", "stale")
        end_orphans(instance)
        unit.remove()
        instance.delete()
        shutil.rmtree(instance.run, ignore_errors=True)
        drop_unused_tags(instance.store)
        instance.store.drop_unused_histories()
        instance.store.remove_if_empty()
    return {}


def install(instance: Instance, unit: str, archive: str) -> None:
    make_directory(instance.path("logs"), 0o700)
    make_directory(instance.path("logs", "cann"))
    make_directory(instance.path("cache"), 0o700)
    write_atomically(instance.path("supervisor.pyz"), base64.b64decode(archive))
    unit_of(instance).install(unit)


def _trial_of(instance: Instance, record: Record, trial_id: str | None) -> Trial:
    was_running = bool(instance.proven() and (instance.status() or unit_of(instance).is_enabled()))
    stamped: Record = {**record, "deployed_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}
    return {"id": trial_id or uuid.uuid4().hex, "record": stamped, "was_running": was_running}


def _begin_again(instance: Instance, record: Record, order: Order) -> Ticket:
    """Begin a trial of a release that the host has, with the secrets that are in use."""
    if instance.secret_files.has_damaged_keys():
        raise AscendError(f"{instance.secret_files.path(KEYS)} is damaged. A deploy writes it again.", "corrupt")
    record = {**record, "guarded": bool(instance.keys())}
    _require_room(instance, record, [])
    instance.keep_damaged_files()
    trial = _trial_of(instance, record, order.get("trial"))
    instance.secret_files.stage(trial["id"])
    return _begin(instance, trial, order)


def _begin(instance: Instance, trial: Trial, order: Order) -> Ticket:
    """Save the trial, and restart the unit, whose new supervisor then runs it."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a dropped connection must not part the two steps
    record, rollout = trial["record"], instance.store.rollout_of(trial["record"]["service"])
    if "by" in order and not (trial.get("batch") or trial.get("measure_seconds") or (rollout and "measure" in rollout)):
        trial["by"], before = order["by"], instance.store.instance(order.get("replaces", instance.id)).proven()
        changes = differences(before, record) if before else f"model {record['plan']['model']}"
        changes = "a secret" if changes == "nothing" and trial.get("new_secrets") else changes
        instance.note(
            record,
            {
                "what": order["operation"],
                "by": order["by"],
                "outcome": UNFINISHED,
                "changes": changes,
                "trial": trial["id"],
            },
        )
    instance.touch_trial({**trial, "is_joint": True} if rollout and rollout.get("is_joint") else trial)
    try:
        # A worker goes on serving until its head asks for the new release.
        if not (is_worker(trial["record"]) and instance.status().get("follows")):
            unit_of(instance).restart()
    except AscendError:
        instance.drop_trial()
        raise
    return {"awaits": "trial", "trial": trial["id"]}


def _require_ours(instance: Instance) -> None:
    if unit_of(instance).is_foreign():
        raise AscendError(f"The unit vllm-{instance.id} is not this collection's. Set another vllm_name.", "not_yours")


def require_unchanged(instance: Instance, base: str | None) -> Record | None:
    """Require the release that the order was planned from, and settle what an interrupted trial has left."""
    _require_ours(instance)
    proven = instance.proven()
    if instance.live_trial() or (proven and proven["id"]) != base:
        raise AscendError(f"Somebody else is changing the service {instance.id}. Try again afterwards.", "stale")
    instance.secret_files.settle(instance.proven_trial())
    return proven


def require_key_kept(instance: Instance, secrets: Secrets) -> None:
    if instance.proven() and instance.is_guarded() and not (secrets["keys"] or secrets.get("removes_keys")):
        raise AscendError(f"Somebody has given the service {instance.id} a key meanwhile.", "stale")


def require_unclaimed(store: Store, record: Record, ending: Sequence[str] = ()) -> None:
    """Require that no other instance claims the release's cards or ports, but for those that end before it starts."""
    rollout = store.rollout_of(record["service"])
    for name, claim in store.claims().items():
        shared = [f"card {card}" for card in record["cards"] if card in claim["cards"]]
        shared += [f"port {port}" for port in record["ports"] if port in claim["ports"]]
        if shared and name not in (record["name"], *ending, *(rollout["ends_first"] if rollout else ())):
            raise AscendError(f"The service {name} has claimed {listing(shared)}.", "stale")


def _require_room(instance: Instance, record: Record, to_kill: list[Holder], replaced: str | None = None) -> None:
    """Check again that the cards and ports are free, because the plan was made earlier and without the lock.

    `replaced` is the id of a container that will be stopped first.
    """
    require_unclaimed(instance.store, record)
    proven, rollout = instance.proven(), instance.store.rollout_of(record["service"])
    is_trusted = record["guarded"] or bool(instance.linked_release("proven") and not proven)
    present = [each["proven"] for each in rollout["earlier"].values()] if rollout else [proven]
    own_ports = [each["port"] for each in present if each]
    routed = forbidden_ports(read_routes(Store().home), record["service"], is_trusted, own_ports)
    if record["port"] in routed:
        raise AscendError(f"Port {record['port']} is kept for {routed[record['port']]}.", "stale")
    npus = inventory.read(record["npu_smi"])
    cards = preflight.find_cards(record, npus)
    own = [card["index"] for card in cards if proven and inventory.identity(card) in proven["cards"]]
    pids_to_kill = {each["pid"] for each in to_kill}

    def is_in_the_way(card: BusyCard) -> bool:
        holders = occupancy.foreign_holders(card, instance.id) if card["index"] in own else card["holders"]
        unexplained = not card["holders"] and card["index"] not in own
        return unexplained or any(
            holder["pid"] not in pids_to_kill and (not replaced or holder["container_id"] != replaced)
            for holder in holders
        )

    held = list(filter(is_in_the_way, preflight.held_cards(record, npus, cards)))
    if held:
        raise AscendError(occupancy.describe_busy(held), "stale")
    if any(processes.start_time(each["pid"] or 0) not in (None, each["started"]) for each in to_kill):
        raise AscendError("A process that was to be ended has gone, and another has its pid.", "stale")
    own_port = proven["port"] if proven and is_running(instance.status()) else None
    if preflight.is_port_taken(record) and record["port"] != own_port and not replaced:
        raise AscendError(f"Another program listens on port {record['port']}.", "stale")


def _what_is_gone(instance: Instance, record: Record) -> str | None:
    for path in [instance.path("releases", record["id"], "run.sh"), *record["requires"]]:
        if not os.path.exists(path):
            return f"{path} is gone"
    return runtime_of(instance, record).what_is_gone()


def _rollback_warnings(instance: Instance, record: Record) -> list[str]:
    proven = instance.proven()
    if not proven or proven["id"] == record["id"]:
        return []
    lacking = _what_is_gone(instance, proven)
    on_the_host = proven["runtime"]["kind"] != "existing_container"
    if not lacking and on_the_host and weights.fingerprint(proven["model"]["path"]) != proven["model"]["fingerprint"]:
        lacking = f"its weights in {proven['model']['path']} have changed"
    if not lacking:
        return []
    return [f"If the new release fails, there may be nothing to roll back to. Release {proven['id']}: {lacking}."]
