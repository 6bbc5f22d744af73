"""What a host as a whole lacks for its services, whatever their models."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...module_utils._contract.errors import AscendError
from ...module_utils._npu.families import UNSUPPORTED
from ...module_utils._system.text import listing
from .._settings.settings import ServiceSettings, Settings
from .notes import Notes
from .resources import driver, host_paths
from .runtimes import container, images
from .topology import topology

if TYPE_CHECKING:
    from ...module_utils._contract.facts import Facts

NEEDED_DISK_GIB = 1


def require_chips(settings: Settings, facts: Facts) -> None:
    npus, failure = facts["npus"], facts["npu_failure"]
    if failure:
        missing = driver.missing_without_npu_smi(_image_os(settings, facts), facts)
        also = [f"Also missing: {listing(missing)}."] if missing else []
        raise AscendError("\n".join([failure["error"], *also]), failure["cause"])
    if npus["family"] == UNSUPPORTED:
        raise AscendError(
            f"This host's chips ({listing(sorted({each['name'] for each in npus['devices']}))}) are not supported by "
            "vllm-ascend, which needs an A2 (910B1 to 910B4), A3, 310P or 950. Deploy on another host.",
            "unsupported",
        )


def _image_os(settings: Settings, facts: Facts) -> str:
    return next((images.preferred_os(each, facts["system"]) for each in settings.services), "ubuntu")


def missing_files(settings: Settings, facts: Facts) -> list[str]:
    if all(service.runtime != "container" for service in settings.services):
        return []  # the collection mounts nothing
    return driver.files_for(driver.form_of(facts), _image_os(settings, facts), facts).missing


def driver_blockers(settings: Settings, facts: Facts) -> list[str]:
    """Return all that the board needs and the host lacks, whichever cards are to be used."""
    require_chips(settings, facts)
    _nodes, absent = driver.nodes_of(facts["npus"]["devices"])
    return driver.blockers(facts["npus"]["form_factor"], absent + missing_files(settings, facts))


def deploy_blockers(settings: Settings, facts: Facts) -> list[str]:
    """Return what stops a deploy whatever the plan chooses. The plan checks the cards that it takes."""
    started = [service for service in settings.services if service.state == "started"]
    if not started:
        return []
    require_chips(settings, facts)
    notes = Notes()
    for service in (each for each in started if (each.runtime, each.engine) == ("container", "ascend")):
        image_os = "" if service.image else images.preferred_os(service, facts["system"])
        missing = driver.files_for(driver.form_of(facts), image_os, facts).missing
        notes.blockers += driver.blockers(facts["npus"]["form_factor"], missing)
        host_paths.user_mounts(service, facts["paths"], notes)
    return list(dict.fromkeys(notes.blockers + host_blockers(started, facts)))


def host_blockers(started: list[ServiceSettings], facts: Facts) -> list[str]:
    host, docker = facts["system"], facts["docker"]["failure"]
    blockers = []
    # A plan needs no root, and the deploy will have it.
    in_containers = [service for service in started if service.runtime != "python"]
    if in_containers and docker and (host["root"] or docker["cause"] != "docker_denied"):
        blockers.append(docker["error"])
    if not host["systemd"] and facts["store"]["supervisor"] != "scripts":
        blockers.append("systemd is not running on the host. Set vllm_supervisor=scripts and vllm_runtime=python.")
    instances = [instance for service in started for instance in topology.instances_of(service, facts)]
    has_new = any(not each.force and not facts["instances"][each.id]["proven"] for each in instances)
    if has_new and host["free_bytes"] < NEEDED_DISK_GIB * 2**30:
        home = facts["data_home"] or facts["store"]["home"]
        blockers.append(
            f"Too little disk: {home} has {host['free_bytes'] / 2**30:.2f} GiB free, "
            f"and caches and logs need {NEEDED_DISK_GIB}. Free some, or set vllm_force=true to try anyway."
        )
    for instance in instances:
        name, state = container.name_of(instance), facts["instances"][instance.id]
        if state["unit_is_foreign"]:
            what = f"The unit vllm-{instance.id} ({state['unit_path']} or elsewhere), or that service's folder,"
            blockers.append(f"{what} exists and is not this collection's. Set another vllm_name.")
        if any(each["name"] == name and each["service"] != instance.id for each in facts["containers"]):
            blockers.append(f"A container called {name} exists and is not this collection's. Set another vllm_name.")
    return blockers


def describe_damage(instance_id: str, paths: list[str]) -> str:
    advice = f"A deploy of {instance_id} repairs that, and keeps a copy in the folder `damaged`."
    return f"Damaged or missing: {listing(paths)}. {advice}"


def host_warnings(settings: Settings, facts: Facts) -> list[str]:
    unlisted = [
        f"{name} ({state['proven']['served_names'][0]}, of {state['proven']['owner']})"
        for name, state in facts["instances"].items()
        if state["proven"] and state["proven"]["service"] not in settings.inventory_names + settings.deployed_before
    ]
    warnings = [f"On this host but not in the inventory, and left alone: {listing(unlisted)}."] if unlisted else []
    warnings += [
        describe_damage(key, state["damaged"]) for key, state in facts["instances"].items() if state["damaged"]
    ]
    failure = facts["docker"]["failure"]
    if failure and failure["cause"] == "docker_denied" and settings.supervisor == "systemd":
        warnings.append(
            "This user cannot see Docker's images or idle containers, so a deploy may choose otherwise. Add -b."
        )
    return warnings
