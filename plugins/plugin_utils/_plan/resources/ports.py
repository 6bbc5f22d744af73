"""The port of an instance's API."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....module_utils._contract.errors import AscendError
from ....module_utils._store.records import is_running, is_side
from ....module_utils._store.routes import forbidden_ports
from ..engine.flags import needs_guard
from ..instance import InstanceSettings
from ..notes import Notes

if TYPE_CHECKING:
    from ....module_utils._contract.facts import Facts
    from ....module_utils._contract.records import Record, SplitRecord

FIRST_PORT = 8000


def api_port(settings: InstanceSettings, facts: Facts, taken: dict[int, str], notes: Notes) -> int:
    """Choose the port. `taken` are those that other instances have, with their names."""
    state = facts["instances"][settings.id]
    deployed = (each["proven"] for each in facts["instances"].values())
    own = [each for each in deployed if each and each["service"] == settings.name]
    kept = _kept(settings, own)
    may_run = is_running(state["status"]) or (state["enabled"] and not state["status"])  # its report may be damaged
    listening = set(facts["system"]["listening"]) - ({kept} if may_run else set())
    is_trusted = bool(settings.api_key or (state["damaged"] and not state["proven"]))
    holders = {
        **dict.fromkeys(listening, "another program (see `ss -ltnp`)"),
        **forbidden_ports(facts["routes"], settings.name, is_trusted, [each["port"] for each in own]),
        **{port: f"the service {name}" for port, name in taken.items()},
    }
    free = next(port for port in range(FIRST_PORT, 65536) if port not in holders)
    port = settings.port or kept or free
    if port in holders:
        raise AscendError(f"Port {port} is in use by {holders[port]}. Set vllm_port; {free} is free.", "port_in_use")
    why = "as you asked" if settings.port else "kept" if kept else "the first free one"
    notes.explain(
        f"port {port}",
        "the cluster's" if settings.node else "the split's" if settings.role in ("prefill", "decode") else why,
    )
    if needs_guard(settings) and not settings.api_key:
        where = (
            f"Its engines listen on {settings.listen}"
            if settings.role in ("prefill", "decode")
            else f"It listens on {settings.listen}:{port}"
        )
        notes.warnings.append(f"{where} without a key: anyone who reaches the host can use it. Set vllm_api_key.")
    return port


def _kept(settings: InstanceSettings, own: list[Record]) -> int | None:
    """Return the instance's own port, or that which clients have used before the service was split or joined."""
    same = [each for each in own if each["name"] == settings.id]
    is_router = settings.role == "router"
    before = [
        each for each in own if settings.number == 1 and not is_side(each) and (each["role"] == "router") != is_router
    ]
    return next((each["port"] for each in same + before), None)


def of_place(place: SplitRecord, api: int) -> list[int]:
    """Return the ports that an instance of a split claims, its API's first."""
    return [
        *dict.fromkeys(
            [api, *(port for first, length in place["ports"].values() for port in range(first, first + length))]
        )
    ]
