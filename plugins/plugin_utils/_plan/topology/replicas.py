"""Several instances of one service on a host, and the instance that replaces one side by side."""

from __future__ import annotations

import dataclasses
import math
from typing import TYPE_CHECKING

from ....module_utils._contract.errors import AscendError
from ....module_utils._store import names
from ....module_utils._system.text import counted
from ..._settings import values
from ..._settings.settings import ServiceSettings, Settings
from ..instance import InstanceSettings

if TYPE_CHECKING:
    from ....module_utils._contract.facts import InstanceFacts
    from ....module_utils._contract.records import Record

_PORT_OFFSET = 100  # of a release that starts beside one that has vllm_port
_SIZES = ("tensor-parallel-size", "pipeline-parallel-size", "data-parallel-size")


def require_possible(service: ServiceSettings, settings: Settings) -> None:
    asked = "vllm_update=side_by_side" if service.is_side_by_side else "vllm_replicas" if service.replicas > 1 else None
    if asked and settings.cluster and not service.split:
        raise AscendError(f"A cluster has one instance on each host. Unset {asked}, or vllm_cluster.", "bad_input")
    if asked and service.runtime == "existing_container":
        message = f"An engine in an existing container cannot be drained, which {asked} needs. Unset one of the two."
        raise AscendError(message, "bad_input")
    if service.port and max(ports_of(service)) > 65535:
        raise AscendError(f"vllm_port is {service.port}, and {asked} needs ports above it. Lower it.", "bad_input")
    for taken in set(ids_of(service)) & set(settings.inventory_names) - {service.name}:
        raise AscendError(
            f"An instance of {service.name} would be called {taken}, like another service. Rename that.", "bad_input"
        )


def ids_of(service: ServiceSettings) -> list[str]:
    own = [names.replica_id(service.name, number + 1) for number in range(service.replicas)]
    beside = [names.id_beside(each) for each in own if service.is_side_by_side]
    return own + beside + ([names.rollout_id(service.name)] if len(own + beside) > 1 else [])


def ports_of(service: ServiceSettings) -> list[int]:
    """Return the ports that follow from vllm_port."""
    own = [service.port + at for at in range(service.replicas)] if service.port else []
    return own + [each + _PORT_OFFSET for each in own if service.is_side_by_side]


def instances_of(service: ServiceSettings, states: dict[str, InstanceFacts]) -> list[InstanceSettings]:
    """Return the replicas, each under the one of its two ids that it has now."""
    found = []
    for at, devices in enumerate(_shares(service)):
        own = names.replica_id(service.name, at + 1)
        beside = states[names.id_beside(own)]["proven"] if names.id_beside(own) in states else None
        if beside and beside["service"] == service.name and not states[own]["proven"]:
            own = names.id_beside(own)
        port, proven = service.port and service.port + at, states[own]["proven"]
        if port and service.is_side_by_side and proven and proven["port"] == port + _PORT_OFFSET:
            port += _PORT_OFFSET
        found.append(
            dataclasses.replace(InstanceSettings.alone(service), id=own, number=at + 1, port=port, devices=devices)
        )
    return found


def _shares(service: ServiceSettings) -> list[list[int] | None]:
    """Divide vllm_devices among the replicas."""
    devices, count = service.devices, service.replicas
    if not devices or count == 1:
        return [devices] * count
    size = len(devices) // count
    if service.args.get(_SIZES[0]):
        size = math.prod(values.integer(f"--{each} in vllm_args", service.args.get(each) or 1) for each in _SIZES)
    if not size or size * count > len(devices):
        fit = len(devices) // max(size, 1)
        message = f"Only {fit} of the {count} replicas fit on the {counted(len(devices), 'card')} in vllm_devices."
        raise AscendError(f"{message} Name more cards, or lower vllm_replicas.", "bad_input")
    if len(devices) % count and not service.args.get(_SIZES[0]):
        message = f"The {len(devices)} cards in vllm_devices cannot be divided evenly among {count} replicas."
        raise AscendError(f"{message} Name {size * count}, or leave the choice to the plan.", "bad_input")
    return [devices[at * size : (at + 1) * size] for at in range(count)]


def beside(instance: InstanceSettings, service: ServiceSettings, proven: Record) -> InstanceSettings:
    """Return the instance that starts while this one serves."""
    first = names.replica_id(service.name, instance.number)
    port = service.port and service.port + instance.number - 1
    return dataclasses.replace(
        instance,
        id=names.id_beside(first) if instance.id == first else first,
        port=proven["port"] + _PORT_OFFSET if port == proven["port"] else port,
    )


def former_names(instance: InstanceSettings, proven: Record | None) -> list[list[str]]:
    """Return the lists of old names to try. Clients go on using a name while a service without downtime drops it.

    A release keeps its old names for as long as it runs, and the next release has none.
    """
    if not proven or instance.place:
        return [[]]
    dropped = [name for name in proven["served_names"] if name not in instance.served_names]
    if dropped:
        return [dropped if instance.replicas > 1 or instance.is_side_by_side else []]
    kept = [name for name in proven.get("former_names", []) if name not in instance.served_names]
    return [kept, []] if kept else [[]]


def too_few_cards(error: AscendError, instance: InstanceSettings, fitting: int) -> AscendError:
    needed = counted(len(instance.like["plan"]["devices"]) if instance.like else 0, "card")
    message = f"Only {fitting} of the {instance.replicas} replicas fit, with {needed} for each."
    return AscendError(f"{message} Lower vllm_replicas, or free some cards.\n{error}", error.cause)


def no_spare_cards(error: AscendError, instance: InstanceSettings) -> AscendError:
    advice = "Name others in vllm_devices, or unset it" if instance.devices else "Free some"
    return AscendError(
        "vllm_update is side_by_side, and there are no spare cards for the new release. Nothing was changed. "
        f"{advice}, or set vllm_update=in_place.\n{error}",
        error.cause,
    )
