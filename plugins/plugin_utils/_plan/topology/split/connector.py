"""The connector that moves the cache, and the settings that it cannot work with."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .....module_utils._contract.errors import AscendError
from .....module_utils._system.text import listing
from ...._catalog.catalog import table
from ...._settings.settings import ServiceSettings
from ...instance import InstanceSettings
from ...model.cache import GIB
from ...model.model import Model
from ...notes import Notes

if TYPE_CHECKING:
    from .....module_utils._contract.facts import Facts
    from .....module_utils._contract.json_types import JsonObject
    from .....module_utils._contract.records import SideLayout

FLAG, NIXL = "kv-transfer-config", "NixlConnector"
_NETWORK_FILES = {"950": ("/lib/route.conf", "/etc/hccl_rootinfo.json", "/etc/hixlep")}


def _given(settings: ServiceSettings, flag: str) -> JsonObject:
    value = settings.args.get(flag)
    return value if isinstance(value, dict) else {}


def name_for(sides: list[InstanceSettings], model: Model) -> str:
    named = sorted({str(name) for each in sides if (name := _given(each, FLAG).get("kv_connector"))})
    if len(named) > 1:
        raise AscendError(f"The two sides name different connectors, {listing(named)}. Name one.", "bad_input")
    if named and named[0] not in table("split")["connectors"]:
        known = listing(table("split")["connectors"], "or")
        raise AscendError(f"vllm-router cannot drive {named[0]}. Remove kv_connector, or name {known}.", "unsupported")
    return named[0] if named else "MooncakeHybridConnector" if model.geometry.is_compressed else "MooncakeConnectorV1"


def configuration(
    name: str, settings: InstanceSettings, layouts: dict[str, SideLayout], port: int, prefill_stages: int
) -> JsonObject:
    """Return the value of --kv-transfer-config. The user's other keys stay, except `engine_id`."""
    given = {key: value for key, value in _given(settings, FLAG).items() if key != "engine_id"}
    ours: JsonObject = {"kv_connector": name, "kv_role": "kv_producer" if settings.role == "prefill" else "kv_consumer"}
    if name == NIXL:
        return {**given, **ours}
    extra = given.get("kv_connector_extra_config") or {}
    sizes = {
        side: {**extra.get(side, {}), "dp_size": each["dp"], "tp_size": each["tp"]} for side, each in layouts.items()
    }
    sizes["prefill"].update({"pp_size": prefill_stages} if prefill_stages > 1 else {})
    return {**given, **ours, "kv_port": port, "kv_connector_extra_config": {**extra, **sizes}}


def require_possible(settings: InstanceSettings, model: Model) -> None:
    """Refuse the settings of one side that are certain to fail."""
    args, role = settings.args, settings.role

    def is_split(kind: str) -> bool:
        return str(args.get(f"{kind}-parallel-size") or 1) != "1"

    turned_on = {
        name
        for name, value in {**_given(settings, "additional-config"), **settings.env}.items()
        if value and value != "0"
    }
    faults = [
        *(
            (name in turned_on, f"{name} is on, but {why}. Remove it.")
            for name, why in table("split")["refused_settings"].items()
        ),
        (model.is_pooling, "An embedding or rerank model decodes nothing. Unset vllm_split."),
        (role == "decode" and is_split("pipeline"), "A decoder cannot have pipeline parallelism. Remove it."),
        (
            is_split("pipeline") and is_split("prefill-context"),
            "Pipeline and context parallelism exclude each other. Remove one.",
        ),
        (
            args.get("nnodes") or args.get("distributed-executor-backend") == "ray",
            "Only data parallelism can span hosts in a split. Remove --nnodes, or Ray.",
        ),
        (args.get("data-parallel-hybrid-lb"), "Hybrid load balancing is not planned. Use --data-parallel-external-lb."),
        (
            is_split("data") and not model.geometry.experts,
            "The ranks of a dense model would share one cache port. Set `replicas` instead of --data-parallel-size.",
        ),
        (
            args.get("disable-log-stats") and role == "decode",
            "The proof needs the decoder's statistics. Remove --disable-log-stats.",
        ),
    ]
    for applies, fault in faults:
        if applies:
            raise AscendError(f"The {role} side cannot work. {fault}", "bad_input")


def review(name: str, model: Model, facts: Facts, notes: Notes) -> None:
    """Note what this host and this model lack for the transfer."""
    if name != NIXL:
        for path in _NETWORK_FILES.get(facts["npus"]["family"], ("/etc/hccn.conf",)):
            if path not in facts["driver_paths"]:
                notes.blockers.append(
                    f"{path} is missing, and without it the cache cannot move between cards. Set the NPUs' network up "
                    "as in Huawei's guide; `hccn_tool` writes that file."
                )
        if model.files["quantization_details"]["quantizes_cache"] and not model.geometry.is_mla:
            notes.refuse_unless_forced(f"{name} cannot move the C8 cache of this model. Use weights without C8.")


def review_gain(model: Model, notes: Notes) -> None:
    gib = model.weights()[0] / GIB
    if gib < table("split")["pays_from_gib"]:
        notes.warnings.append(
            f"A split is unlikely to pay for a model of {gib:.1f} GiB: replicas on the same cards usually serve more. "
            "It can still make the time between tokens steadier. Compare the two with the bench playbook."
        )
