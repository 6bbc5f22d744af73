"""What the nodes of a cluster must have in common, judged from each one's plan and inspection."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ....module_utils._contract.errors import AscendError
from ....module_utils._system.text import listing
from ..digest import digest
from ..notes import Notes

if TYPE_CHECKING:
    from ....module_utils._contract.clusters import Inspection, Reachability
    from ....module_utils._contract.npus import Ping
    from ....module_utils._contract.records import Node, Record

_OWN_TO_A_NODE = (
    *("--headless", "--node-rank", "--data-parallel-start-rank", "--api-server-count", "--host", "--middleware"),
    *("--gpu-memory-utilization", "--additional-config"),
)


def _difference(what: str, found: Mapping[str, object]) -> list[str]:
    if len(set(map(str, found.values()))) <= 1:
        return []
    return [f"{what}: {listing(f'{name} has {value}' for name, value in found.items())}"]


def _engine(record: Record, head: Record) -> str:
    """Name the node's image or packages.

    Docker's two image stores give one image different ids, and the same digest.
    """
    if not record["image"]:
        return ", ".join(f"{name} {version}" for name, version in record["runtime"]["packages"].items())
    own, heads = record["image"], head["image"] or record["image"]
    digests = [{named.rpartition("@")[2] for named in each["digests"]} for each in (own, heads)]
    return (heads if digests[0] & digests[1] else own)["id"][:19]


def require_same_plans(records: dict[str, Record]) -> None:
    head = next(iter(records.values()))
    faults = _difference("The service's name", {name: record["name"] for name, record in records.items()})
    faults += _difference("The image or environment", {name: _engine(record, head) for name, record in records.items()})
    faults += _difference("The number of cards", {name: len(record["cards"]) for name, record in records.items()})
    given = {name: record["flags"] for name, record in records.items()}
    for flag in sorted({flag for flags in given.values() for flag in flags} - set(_OWN_TO_A_NODE)):
        faults += _difference(flag, {name: flags.get(flag, "none") or "it" for name, flags in given.items()})
    if faults:
        advice = "Set the variables for the whole group, and pull the same image everywhere. No node was changed."
        raise AscendError("\n  ".join(["The nodes differ.", *faults, advice]), "nodes_differ")


def require_same_split(records: dict[str, Record]) -> None:
    """Require that the hosts of a split have worked out the same. `records` has one engine of each."""
    first = next(iter(records.values()), None)
    faults = _difference(
        "The image or environment", {name: _engine(each, first or each) for name, each in records.items()}
    )
    faults += _difference(
        "The layout", {name: json.dumps(each["split"]["layouts"], sort_keys=True) for name, each in records.items()}
    )
    faults += _difference("The served names", {name: listing(each["served_names"]) for name, each in records.items()})
    if faults:
        advice = "Set the variables for all its hosts, and pull the same image everywhere. No node was changed."
        raise AscendError("\n  ".join(["The hosts of the split differ.", *faults, advice]), "nodes_differ")


def pings_between(own: Inspection, other: Inspection, name: str) -> list[Ping]:
    """Pair each healthy card of a node with one of the node called `name`."""
    pairs = zip(own["links"], other["links"], strict=False)
    return [
        {"card": near["card"], "address": far["address"] or "", "name": name}
        for near, far in pairs
        if not near["faults"] + far["faults"]
    ]


def head_record(records: dict[str, Record]) -> Record:
    """Return the head's record, which names the release of every node."""
    head = next(iter(records.values()))
    nodes: list[Node] = [{**node, "release": records[node["name"]]["id"]} for node in head["cluster"]["nodes"]]
    return {**head, "id": digest([node["release"] for node in nodes]), "cluster": {**head["cluster"], "nodes": nodes}}


def require_fit(reports: dict[str, Inspection], reached: dict[str, Reachability], notes: Notes) -> None:
    """Refuse nodes whose ports, weights or links do not fit. Both mappings are by node, the head's first."""
    (head, own), *workers = reports.items()
    faults = [
        f"{name}: {fault}. Open that port in the firewall." for name in reports for fault in reached[name]["faults"]
    ]
    for name, report in workers:
        files = sorted({each for each, _sample in own["weights"].items() ^ report["weights"].items()})
        if files and own["weights"] and report["weights"]:  # a host on which no engine starts has no sample
            faults.append(f"{name}: its weights differ from those of {head}, in {listing(files[:3])}. Copy them again.")
    if faults:
        raise AscendError("\n  ".join(["The cluster cannot start, and no node was changed.", *faults]), "cluster_unfit")
    links = [
        f"{name}: {fault}"
        for name, report in reports.items()
        for fault in report["link_faults"] + reached[name]["link_faults"]
    ]
    links += _difference(
        "The NPUs' TLS switch",
        {
            name: listing(sorted({str(link["tls"]) for link in report["links"]}))
            for name, report in reports.items()
            if report["links"]
        },
    )
    if links:
        notes.refuse_unless_forced(
            "\n  ".join(["The NPUs' network is not healthy, and no node was changed.", *links]), "links"
        )
