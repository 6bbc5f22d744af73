"""What a host as a whole lacks for its services, whatever their models."""

from __future__ import annotations

from typing import Any

from ...module_utils._errors import AscendError
from ...module_utils._npu.families import UNSUPPORTED
from ...module_utils._text import listing
from . import container, driver, images
from .settings import ServiceSettings, Settings

NEEDED_DISK_GIB = 1


def require_chips(settings: Settings, facts: dict[str, Any]) -> None:
    npus = facts["npus"]
    if "error" in npus:
        missing = driver.missing_without_npu_smi(_image_os(settings, facts), facts)
        also = [f"Also missing: {listing(missing)}."] if missing else []
        raise AscendError("\n".join([npus["error"], *also]), npus["cause"])
    if npus["family"] == UNSUPPORTED:
        raise AscendError(
            f"This host's chips ({listing(sorted({each['name'] for each in npus['devices']}))}) are not supported by "
            "vllm-ascend, which needs an A2 (910B1 to 910B4), A3, 310P or 950. Deploy on another host.",
            "unsupported",
        )


def _image_os(settings: Settings, facts: dict[str, Any]) -> str:
    return next((images.preferred_os(each, facts["host"]) for each in settings.services), "ubuntu")


def missing_files(settings: Settings, facts: dict[str, Any]) -> list[str]:
    if all(service.runtime != "container" for service in settings.services):
        return []  # the collection mounts nothing
    return driver.files_for(driver.form_of(facts), _image_os(settings, facts), facts).missing


def host_blockers(started: list[ServiceSettings], facts: dict[str, Any]) -> list[str]:
    host, docker = facts["host"], facts["docker"]
    blockers = []
    # A plan needs no root, and the deploy will have it.
    in_containers = [service for service in started if service.runtime != "python"]
    if in_containers and "error" in docker and (host["root"] or docker["cause"] != "docker_denied"):
        blockers.append(docker["error"])
    if not host["systemd"] and facts["store"]["supervisor"] != "scripts":
        blockers.append("systemd is not running on the host. Set vllm_supervisor=scripts and vllm_runtime=python.")
    if host["free_bytes"] < NEEDED_DISK_GIB * 2**30:
        cramped = [each for each in started if not each.force and not facts["services"][each.name]["proven"]]
        blockers += [
            f"Too little disk: {facts['store']['home']} has {host['free_bytes'] / 2**30:.2f} GiB free, "
            f"and caches and logs need {NEEDED_DISK_GIB}. Free some, or set vllm_force=true to try anyway."
        ] * bool(cramped)
    for service in started:
        name = container.name_of(service)
        state = facts["services"][service.name]
        if state["unit_is_foreign"]:
            what = f"{state['unit_path']}, or the folder for the service {service.name},"
            blockers.append(f"{what} exists and is not this collection's. Set another vllm_name.")
        if any(each["name"] == name and each["service"] != service.name for each in docker.get("containers", [])):
            blockers.append(f"A container called {name} exists and is not this collection's. Set another vllm_name.")
    return blockers


def host_warnings(settings: Settings, facts: dict[str, Any]) -> list[str]:
    strays = [
        f"{name} ({state['proven']['served_names'][0]}, of {state['proven']['owner']})"
        for name, state in facts["services"].items()
        if state["proven"] and name not in settings.inventory_names + settings.deployed_before
    ]
    warnings = [f"On this host but not in the inventory, and left alone: {listing(strays)}."] if strays else []
    if facts["docker"].get("cause") == "docker_denied" and settings.supervisor == "systemd":
        warnings.append(
            "This user cannot see Docker's images or idle containers, so a deploy may choose otherwise. Add -b."
        )
    return warnings
