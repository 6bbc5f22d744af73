"""Compare a planned release with what the host has, and say what to do about it."""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING

from ....module_utils._contract.errors import AscendError
from ....module_utils._store.secret_files import ENV, KEYS
from ....module_utils._store.store import Store
from ....module_utils._store.units import OWNERSHIP_MARK, RETIRED
from ..instance import InstanceSettings
from ..templates import render
from . import archive
from .release import PlannedRelease

if TYPE_CHECKING:
    from ....module_utils._contract.facts import Facts, HostFacts, InstanceFacts
    from ....module_utils._contract.orders import Order
    from ....module_utils._contract.records import Record

_STOP_MARGIN = 3600  # so that systemd never ends a supervisor that is still within its own limits
_BASIS = {"image": "the image has changed", "driver": "the driver has changed", "weights": "the weights have changed"}


def unit_for(instance_id: str, record: Record, host: HostFacts) -> str:
    instance, limits = Store.of(host["store"]).instance(instance_id), record["limits"]
    return render(
        "vllm_service",
        "control.sh" if instance.store.supervisor == "scripts" else "vllm.service",
        instance=instance,
        command=[host["system"]["python"], *instance.supervisor_arguments()],
        needs_docker=record["runtime"]["kind"] != "python",
        mark=OWNERSHIP_MARK,
        retired=RETIRED,
        stop_seconds=limits.get("drain_timeout", 0) + limits["stop_timeout"] + _STOP_MARGIN,
    )


def order_for(planned: PlannedRelease, settings: InstanceSettings, facts: Facts, user: str) -> Order:
    """Return what the host is to do: `deploy` restarts the engine, `refresh` does not, and `keep` changes nothing."""
    state = facts["instances"][settings.id]
    proven = state["proven"]
    instance = Store.of(facts["store"]).instance(settings.id)
    unit = unit_for(settings.id, planned.record, facts)
    record: Record = {**planned.record, "owner": _owner(planned, settings, proven, user), "deployed_by": user}
    secrets = state.get("changed_secrets", [])
    restart = _why_restart(planned, state, secrets)
    if proven and not restart and facts["data_home"] not in (None, state["data_home"] or facts["store"]["home"]):
        restart = "its caches and logs move to vllm_home"
    stale = _what_is_stale(record, unit, state) if proven else []
    refresh = stale or (proven and state["supervisor"] != hashlib.sha256(archive.supervisor()).hexdigest())
    if state["guarded"] and (proven or state["damaged"]) and not settings.api_key:
        if not settings.removes_key:
            raise AscendError(
                f"The service {settings.name} has an API key, but vllm_api_key is empty or not set. Give the key, "
                "or set vllm_api_key=remove to serve without one.",
                "bad_input",
            )
        planned.notes.warnings.append(f"This deploy removes the key of {settings.name}, as vllm_api_key asks.")
    texts = [(state["unit_path"], state["unit"], unit)]
    texts += [
        (instance.path("proven", n), state["files"].get(n, ""), text)
        for n, text in planned.files.items()
        if n.endswith(".sh")
    ]
    return {
        "id": settings.id,
        "service": settings.name,
        "operation": "deploy" if restart else "refresh" if refresh else "keep",
        "why": restart,
        "drift": _drift(restart, stale, state),
        "settling": state["status"].get("phase") == "starting",
        "base": proven["id"] if proven else None,
        "record": record,
        "files": planned.files,
        "unit": unit,
        "data_home": facts["data_home"],
        "kill": planned.to_kill,
        "absent_part": planned.absent_part,
        "kind": planned.kind,
        "diff": [
            {"before_header": path, "after_header": path, "before": before, "after": after}
            for path, before, after in texts
            if before != after
        ],
    }


def _what_is_stale(record: Record, unit: str, state: InstanceFacts) -> list[str]:
    """Return the differences that can be mended without a restart."""
    proven = state["proven"] or record
    found = {
        "its keys differ": KEYS in state.get("changed_secrets", []) or record["guarded"] != proven["guarded"],
        "a secret variable differs": ENV in state.get("changed_secrets", []),
        "some of its files are damaged": bool(state["damaged"]),
        "its unit differs": unit != state["unit"],
        "its unit is not enabled": not state["enabled"],
        "its limits or questions differ": (record["limits"], record["checks"]) != (proven["limits"], proven["checks"]),
        "its place in the split differs": record.get("split") != proven.get("split"),
    }
    return [what for what, holds in found.items() if holds]


def _drift(restart: str | None, stale: list[str], state: InstanceFacts) -> list[str]:
    """A crash is no drift, and neither is the code of another version of the collection."""
    is_only_down = restart == f"it is {state['status'].get('phase', 'stopped')}"
    found = (
        []
        if not restart or is_only_down
        else [restart if state["proven"] or state["damaged"] else "it is not deployed"]
    )
    return found + stale + [f"its unit has the drop-in {name}" for name in state["drop_ins"]]


def _owner(planned: PlannedRelease, settings: InstanceSettings, proven: Record | None, user: str) -> str:
    if not proven or proven["owner"] == user:
        return user
    if proven["model"]["source"] == planned.record["model"]["source"]:
        return proven["owner"]
    if not settings.replace:
        raise AscendError(
            f"The service {settings.name} serves {proven['model']['path']} and belongs to {proven['owner']} "
            f"(deployed {proven['deployed_at']}); you are {user}. Set another vllm_name to run beside it, "
            "or vllm_replace=true to replace it.",
            "not_yours",
        )
    return user


def _why_changed(proven: Record, planned: Record) -> str:
    before, after = ({**each["flags"], **each["plan"]["env"]} for each in (proven, planned))
    names = sorted({name for name, _value in before.items() ^ after.items()})
    why = "its settings have changed" + (f" ({', '.join(names)})" if names else "")
    if proven["planned_by"] == planned["planned_by"]:
        return why
    return f"{why}, by you or by a correction since version {proven['planned_by']} of the collection (see CHANGELOG.md)"


def _engine_and_model(record: Record) -> list[str | None]:
    return [record["plan"]["model"], record["plan"].get("image"), record["plan"].get("python_env")]


def _why_restart(planned: PlannedRelease, state: InstanceFacts, changed_secrets: list[str]) -> str | None:
    proven, phase = state["proven"], state["status"].get("phase", "stopped")
    if not proven:
        return "its record is damaged" if state["damaged"] else "it is new"
    record = planned.record
    for old, new in zip(_engine_and_model(proven), _engine_and_model(record), strict=True):
        if new and old != new:
            return f"{new} replaces {old or 'the other runtime'}"
    before, after = dict(proven["basis"]), dict(record["basis"])
    for key, why in _BASIS.items():
        if before[key] != after[key]:
            return why.replace("image", "environment") if record["plan"]["python_env"] else why
    # The id of a head's release covers the files of all nodes. That of its own files is in its list of nodes.
    own_files = proven["cluster"]["nodes"][0].get("release", proven["id"]) if "cluster" in proven else proven["id"]
    if own_files != record["id"]:
        return _why_changed(proven, planned.record)
    if state["files"] != planned.files:
        return "its files were edited on the host"
    if ENV in changed_secrets:
        return "a secret variable has changed"
    if KEYS in changed_secrets and proven["runtime"]["kind"] == "existing_container":
        return "its keys have changed, and the container has only a copy of them"
    if KEYS in changed_secrets and proven["role"] == "router":
        return "the key that it sends to the engines has changed"
    return None if phase in ("serving", "starting") else f"it is {phase}"
