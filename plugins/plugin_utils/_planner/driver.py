"""The device nodes and driver files that a board's container needs, and those that the host lacks."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...module_utils._npu.smi import DEFAULT_DRIVER_DIR
from .docker_args import Mount
from .knowledge import table


@dataclass
class DriverFiles:
    nodes: list[str] = field(default_factory=list)
    mounts: list[Mount] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)


def _sources(entry: str | dict[str, Any]) -> list[str]:
    return [entry] if isinstance(entry, str) else entry["sources"]


def form_of(facts: dict[str, Any]) -> dict[str, Any]:
    return table("form_factors")[facts["npus"]["form_factor"]]


def libraries(driver_dir: str) -> list[str]:
    return [f"{driver_dir}/lib64{each}" for each in ("", "/common", "/driver")]


def nodes_of(chosen: list[dict[str, Any]]) -> tuple[list[str], list[str]]:
    """The cards' device nodes, and those of them that are not there."""
    nodes = [each["node"] or f"/dev/davinci{each['index']}" for each in chosen]
    return nodes, [node for node, each in zip(nodes, chosen, strict=True) if not each["node"]]


def paths_to_look_at() -> list[str]:
    paths: set[str] = set()
    for form in (*table("form_factors").values(), table("mindspore")["container"]):
        lists = [form.get(key, []) for key in ("nodes", "optional_nodes", "mounts", "optional_mounts")]
        for entries in [*lists, *form.get("mounts_by_image_os", {}).values()]:
            paths.update(source for entry in entries for source in _sources(entry))
    return sorted(paths)


def files_for(form: dict[str, Any], image_os: str, facts: dict[str, Any]) -> DriverFiles:
    """What is missing stays in the lists, so that a plan for a host without a driver shows the whole container."""
    present = set(facts["driver_paths"])
    files = DriverFiles(form["nodes"] + [node for node in form.get("optional_nodes", []) if node in present])
    files.missing = [node for node in form["nodes"] if node not in present]
    required = form["mounts"] + form.get("mounts_by_image_os", {}).get(image_os, [])
    for entry in required + form.get("optional_mounts", []):
        sources = [path.replace(DEFAULT_DRIVER_DIR, facts["host"]["driver_dir"], 1) for path in _sources(entry)]
        source = next((path for path in sources if path in present), None)
        if source or entry in required:
            details = {"target": entry} if isinstance(entry, str) else entry
            files.mounts.append(Mount(source or sources[0], details["target"], not details.get("writable")))
        if not source and entry in required:
            files.missing.append(sources[0])
    files.mounts += [Mount(facts["npus"].get("npu_smi") or target, target) for target in form["npu_smi"]]
    return files


def blockers(form_factor: str, missing: list[str]) -> list[str]:
    title = table("form_factors")[form_factor]["title"]
    nodes = "The driver makes it when it loads: check `lsmod | grep drv_` and `dmesg`."
    files = "Install the Ascend driver again (`--full`)."
    return [
        f"{path} is missing{'' if path.startswith('/dev/') else ' or an empty folder'}; the {title} needs it. "
        + (nodes if path.startswith("/dev/") else files)
        for path in missing
    ]


def missing_without_npu_smi(image_os: str, facts: dict[str, Any]) -> list[str]:
    """With no table to tell the board, the one that the host's files come closest to is taken."""
    return min((files_for(form, image_os, facts).missing for form in table("form_factors").values()), key=len)
