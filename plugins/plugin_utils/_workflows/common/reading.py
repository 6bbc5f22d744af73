"""Read a host, and join the results of the modules into the facts of a plan."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from ....module_utils._npu.inventory import no_npus
from ....module_utils._store.secret_files import salted_digest, secret_file_texts
from ..._plan.facts_request import facts_request
from ..._plan.render import archive
from ..._plan.topology import topology
from ..._settings.settings import Settings
from .workflow import Workflow, encode, failure_in

if TYPE_CHECKING:
    from ....module_utils._contract.facts import CardInfo, Facts, HostFacts, ModelInfo
    from ....module_utils._contract.json_types import JsonObject
    from ....module_utils._contract.npus import Npus


def read_host(
    workflow: Workflow,
    settings: Settings,
    with_models: bool = True,
    with_engines: bool = True,
    more_ids: Sequence[str] = (),
) -> HostFacts:
    """Read all that the public modules do not. A secret is compared by a salted hash, which is then dropped."""
    request = facts_request(settings, secrets.token_hex(16), with_models, with_engines)
    request["instances"] += more_ids
    packed = encode(archive.supervisor()) if request["existing_containers"] else None
    facts: HostFacts = workflow.call("_host", step="read", request=request, archive=packed)["facts"]
    digests = {key: state.pop("secret_digests") for key, state in facts["instances"].items()}
    for service in settings.services:
        texts = secret_file_texts(service.api_key, service.secret_env)
        for key in topology.all_ids(service.name, facts["instances"]):
            # Without root the host's secrets cannot be read, and count as unchanged.
            facts["instances"][key]["changed_secrets"] = [
                name
                for name, found in digests[key].items()
                if name in texts and found != salted_digest(request["salt"], texts[name])
            ]
    return facts


def model_folders(host: HostFacts) -> list[str]:
    """Return the folders that model_quant_detect has to read."""
    return sorted({folder for each in host["models"].values() if "error" not in each for folder in each["folders"]})


def join(name: str, host: HostFacts, npus: JsonObject, models: ModelInfo | None, cards: CardInfo) -> Facts:
    """Join the host's facts with the results of npu_info, model_quant_detect and npu_card_free.

    `npus` has no type, because it may also be any failure that Ansible reports.
    """
    has_npus, docker_failure = "devices" in npus, host["docker"]["failure"] or cards.get("docker_failure")
    is_docker_down = bool(docker_failure and docker_failure["cause"] == "docker_down")
    return {
        **host,
        "host": name,
        "nodes": {},
        "npus": cast("Npus", {key: npus[key] for key in no_npus()}) if has_npus else no_npus(),
        "npu_failure": None if has_npus else failure_in(npus),
        "readings": {each["path"]: each for each in models["models"] if "config" in each} if models else {},
        "busy": cards.get("busy", []),
        "containers": cards.get("containers", []),
        "docker": {**host["docker"], "failure": docker_failure},
        "hides_processes": host["store"]["supervisor"] == "systemd" and (is_docker_down or not host["system"]["root"]),
    }


def run_public_modules(workflow: Workflow, host: HostFacts) -> Facts:
    """Run the public modules as the roles do. This is for a workflow that has no such tasks before it."""
    npus = workflow.task.run_module("npu_info", {"npu_smi": host["npu_smi"]})
    folders = model_folders(host)
    models = workflow.call_public("model_quant_detect", paths=folders, details=True) if folders else None
    cards = workflow.call_public("npu_card_free", npus=npus, claims=False, details=True)
    return join(workflow.host, host, npus, cast("ModelInfo | None", models), cast("CardInfo", cards))
