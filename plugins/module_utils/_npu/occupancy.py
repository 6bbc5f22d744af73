"""Which cards are busy, why, and who holds them."""

from __future__ import annotations

import contextlib
import os
from typing import Any, Callable

from .. import _docker, _processes
from .._errors import AscendError
from .._files import list_directory
from .._text import cards, listing
from . import selection
from .families import idle_limit_mb
from .inventory import MODULE_FORM_FACTOR, NODE

NO_PROCESS = dict.fromkeys(("pid", "started", "user", "command", "container_id", "service"))


def visible_containers() -> tuple[list[dict[str, Any]], AscendError | None]:
    try:
        return _docker.containers(), None
    except AscendError as error:
        return [], error


def read(npus: dict[str, Any], containers: list[dict[str, Any]]) -> list[dict[str, Any]]:
    handles = _open_handles([device["node"] for device in npus["devices"] if device["node"]])
    return assess(npus, handles, containers)


def assess(
    npus: dict[str, Any],
    handles: dict[str, list[int]],
    containers: list[dict[str, Any]],
    describe: Callable[[int], dict[str, Any]] = _processes.describe,
) -> list[dict[str, Any]]:
    """One entry for each busy card."""
    running = {each["id"]: each for each in containers if each["running"] or each["shell"]}  # a stopped shell too
    busy = []
    for device in sorted(npus["devices"], key=lambda each: each["index"]):
        opened_by = handles.get(device["node"], [])
        mapped_by = [each for each in running.values() if maps(each, device)]
        found = {
            "process": device["pids"],
            # A module shares the host's RAM, so its figure says nothing about the NPU.
            "memory": npus["form_factor"] != MODULE_FORM_FACTOR and memory_is_held(device),
            "handle": [pid for pid in opened_by if pid not in device["pids"]],
            "container": mapped_by,
            "health": device["health"].upper() != "OK",
        }
        causes = [cause for cause, evidence in found.items() if evidence]
        if causes:
            holders = _holders([describe(pid) for pid in dict.fromkeys(device["pids"] + opened_by)], mapped_by, running)
            reason = explain(device, causes, holders)
            busy.append({"index": device["index"], "causes": causes, "reason": reason, "holders": holders})
    return busy


def seen_from(container: str, busy: list[dict[str, Any]], devices: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """To a service inside a container, a card is not busy merely because that container has it."""
    by_index = {device["index"]: device for device in devices}
    still_busy = []
    for card in busy:
        holders = [each for each in card["holders"] if each["pid"] or each["container"] != container]
        elsewhere = any(each["container"] not in (None, container) for each in holders)
        causes = [cause for cause in card["causes"] if cause != "container" or elsewhere]
        if causes:
            reason = explain(by_index[card["index"]], causes, holders)
            still_busy.append({**card, "causes": causes, "holders": holders, "reason": reason})
    return still_busy


def visible_in(container: dict[str, Any], devices: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [device for device in devices if container["privileged"] or maps(container, device)]


def memory_is_held(device: dict[str, Any]) -> bool:
    return device["memory_used_mb"] > idle_limit_mb(device["family"])


def foreign_holders(card: dict[str, Any], service: str) -> list[dict[str, Any]]:
    """Of a card that `service` has claimed. A pid that cannot be seen from here is taken for its own."""
    return [each for each in card["holders"] if each["service"] != service and (each["started"] or not each["pid"])]


def _holders(
    holders: list[dict[str, Any]], mapped_by: list[dict[str, Any]], running: dict[str, Any]
) -> list[dict[str, Any]]:
    working = {holder["container_id"] for holder in holders}
    holders += [{**NO_PROCESS, "container_id": each["id"]} for each in mapped_by if each["id"] not in working]
    for holder in holders:
        container = running.get(holder["container_id"], {})
        holder["container"] = container.get("name") or (holder["container_id"] or "")[:12] or None
        holder["service"] = container.get("service") or holder["service"]
        holder["stopped"] = not container.get("running", True)
    return holders


def maps(container: dict[str, Any], device: dict[str, Any]) -> bool:
    """A privileged container sees every card, but holds only those that it was given by name."""
    if device["node"] in container["nodes"]:
        return True
    with contextlib.suppress(AscendError):
        given = selection.parse_indexes(container["runtime_devices"], "ASCEND_VISIBLE_DEVICES")
        return device["node"] in [f"/dev/davinci{number}" for number in given]
    return False


def _open_handles(nodes: list[str]) -> dict[str, list[int]]:
    """Pids by device node. A container may know a node by another name, so the device number decides."""
    numbers = {node: os.stat(node).st_rdev for node in nodes if os.path.exists(node)}
    handles: dict[str, list[int]] = {}
    for pid in _processes.pids() if numbers else []:
        for descriptor in list_directory(f"/proc/{pid}/fd"):
            link = f"/proc/{pid}/fd/{descriptor}"
            try:
                name = os.readlink(link)
                if not NODE.fullmatch(name):
                    continue
                number = os.stat(link).st_rdev
            except OSError:
                continue
            same = [node for node in numbers if numbers[node] == number]
            holders = handles.setdefault(same[0] if len(same) == 1 else name, [])
            if pid not in holders:
                holders.append(pid)
    return handles


def explain(device: dict[str, Any], causes: list[str], holders: list[dict[str, Any]]) -> str:
    parts = []
    if "health" in causes:
        parts.append(f"health is {device['health']}")
    if "memory" in causes:
        parts.append(f"{device['memory_used_mb'] / 1024:.1f} of {device['memory_total_mb'] / 1024:.1f} GiB of memory")
        if not any(holder["pid"] for holder in holders):
            parts[-1] += " held with no process listed"
    return ", ".join(parts + [describe_holder(holder, device) for holder in holders])


def describe_holder(holder: dict[str, Any], device: dict[str, Any]) -> str:
    if holder["pid"] is None:
        how = "claimed by the stopped shell" if holder["stopped"] else "mapped into the running container"
        return f"{how} {holder['container']}"
    role = "process" if holder["pid"] in device["pids"] else f"open handle on {device['node']} of"
    return f"{role} {describe_process(holder)}"


def describe_process(holder: dict[str, Any]) -> str:
    details = [holder["command"], *(f"{key} {holder[key]}" for key in ("user", "container") if holder[key])]
    return f"pid {holder['pid']} ({', '.join(filter(None, details)) or 'not visible from here'})"


def describe_free(free: list[int]) -> str:
    if not free:
        return "No card is free."
    return f"{cards(free).capitalize()} {'is' if len(free) == 1 else 'are'} free."


def describe_busy(busy: list[dict[str, Any]]) -> str:
    indexes_by_reason: dict[str, list[int]] = {}
    for card in busy:
        indexes_by_reason.setdefault(card["reason"], []).append(card["index"])
    return "\n".join(
        f"{cards(indexes).capitalize()} {'is' if len(indexes) == 1 else 'are'} in use: {reason}."
        for reason, indexes in indexes_by_reason.items()
    )


def require_known(indexes: list[int], devices: list[dict[str, Any]], name: str) -> None:
    known = sorted(device["index"] for device in devices)
    unknown = [index for index in indexes if index not in known]
    if unknown:
        raise AscendError(
            f"{name} names {cards(unknown)}, but this host has only {listing(known)}. "
            "Cards are named by the `index` that npu_info reports, not by NPU id.",
            "unknown_device",
        )
