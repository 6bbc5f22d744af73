"""What the operator reads: the plan, the summary and the status table."""

from __future__ import annotations

import ipaddress
import json
import shlex
import unicodedata
from collections.abc import Sequence
from typing import Any

from ..module_utils._npu import inventory, occupancy
from ..module_utils._proof.client import url_for
from ..module_utils._service.store import is_worker
from ..module_utils._text import cards, shorten
from ._planner.knowledge import table

_BAR_WIDTH = 40


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def columns(rows: Sequence[Sequence[Any]], indent: str = "  ") -> list[str]:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    padded = ([cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)] for row in cells)
    return [(indent + "  ".join(row)).rstrip() for row in padded]


def hardware(facts: dict[str, Any]) -> str:
    npus = facts["npus"]
    title = table("form_factors").get(npus["form_factor"], {}).get("title", "unsupported chips")
    return f"{title}, driver {npus['driver_version']}, {facts['host']['os_name']} on {facts['host']['architecture']}"


def card_rows(facts: dict[str, Any], planned: dict[int, str]) -> list[list[Any]]:
    """Card, chip, memory, health, service, and whoever else is on it."""
    owners = {card: name for name, claim in facts["claims"].items() for card in claim["cards"]}
    busy = {card["index"]: card for card in facts["busy"]}
    rows = []
    for device in sorted(facts["npus"]["devices"], key=lambda each: each["index"]):
        owner, card = owners.get(inventory.identity(device)), busy.get(device["index"])
        is_own = card and owner and card["holders"] and (facts["blind"] or not occupancy.foreign_holders(card, owner))
        use = card["reason"] if card and not is_own else "" if owner or device["index"] in planned else "free"
        memory = f"{device['memory_used_mb'] / 1024:.1f}/{device['memory_total_mb'] / 1024:.1f} GiB"
        service = planned.get(device["index"]) or owner or "-"
        rows.append([device["index"], device["name"], memory, device["health"], service, use])
    return rows


def plan(host: str, made: dict[str, Any], facts: dict[str, Any]) -> str:
    lines = [f"Plan for {host}"]
    if "error" not in facts["npus"]:
        planned = {index: service["name"] for service in made["services"] for index in service["devices"]}
        lines[0] += f": {hardware(facts)}"
        lines += ["", *columns([["CARD", "CHIP", "MEMORY", "HEALTH", "SERVICE", "USE"], *card_rows(facts, planned)])]
    for order in made["orders"]:
        lines += ["", f"Service {order['name']}: {describe_order(order)}"]
        lines += _service(order["record"]) if "record" in order else []
    if made["blockers"]:
        lines += ["", "Before a deploy can work:", *(f"  - {blocker}" for blocker in made["blockers"])]
    return "\n".join(lines)


def describe_order(order: dict[str, Any]) -> str:
    if order["operation"] == "deploy":
        first = "fetch the weights and " * (order["absent_part"] is not None)
        return f"{first}{'restart' if order['base'] else 'deploy'}, because {order['why']}"
    phrases = {"keep": "no change", "refresh": "update without a restart"}
    return phrases.get(order["operation"]) or f"{order['operation']}, because {order['why']}"


def _url_or_head(record: dict[str, Any], url: str) -> str:
    return f"works for {record['cluster']['nodes'][0]['name']}" if is_worker(record) else url


def _service(record: dict[str, Any]) -> list[str]:
    service = record["plan"]
    memory = service["memory"]
    weights, cache = (
        min(_BAR_WIDTH, round(_BAR_WIDTH * memory[key] / memory["total_gib"]))
        for key in ("weights_gib", "kv_cache_gib")
    )
    shares = ("#" * weights + "=" * cache).ljust(_BAR_WIDTH, ".")[:_BAR_WIDTH]
    command = " ".join(
        f"\\\n      {word}" if word.startswith("--") else word for word in map(shlex.quote, service["argv"])
    )
    return [
        f"  {_url_or_head(record, service['url'])}, from {service['image'] or service['python_env']}",
        "",
        *(f"  card {index:<2} [{shares}] {memory['total_gib']:.1f} GiB" for index in service["devices"]),
        f"          # weights {memory['weights_gib']:.1f}   = cache {memory['kv_cache_gib']:.1f} "
        f"({memory['kv_cache_tokens']:,} tokens)   . reserve {memory['reserve_gib']:.1f}",
        "",
        f"  {command}",
        "",
        "  Why:",
        *(f"  - {reason}" for reason in service["reasons"]),
    ]


def reached_at(listen: str, host_address: str) -> str:
    return host_address if ipaddress.ip_address(listen).is_unspecified else listen


def curl(proof: dict[str, Any]) -> str:
    words = ["curl", proof["url"] + (proof["answers"][0]["path"] if proof["answers"] else "/v1/models")]
    if proof["answers"]:
        request = {key: value for key, value in proof["answers"][0]["request"].items() if key != "temperature"}
        words += ["-H", "Content-Type: application/json", "-d", json.dumps(request, ensure_ascii=False)]
    return shlex.join(words) + (' -H "Authorization: Bearer $VLLM_API_KEY"' if proof["guarded"] else "")


def summary(host: str, proof: dict[str, Any]) -> str:
    if "head" in proof:
        return f"{host}: service {proof['name']} works for {proof['head']}, on {cards(proof['devices'])}"
    local_only = " (from this host only; vllm_listen=0.0.0.0 with vllm_api_key opens it)" * proof.get(
        "local_only", False
    )
    rows = [["URL", proof["url"] + "/v1" + local_only], ["Model", proof["served_name"]]]
    if "devices" in proof:
        rows.append(["Cards", cards(proof["devices"]).partition(" ")[2]])
    if proof.get("eager_because"):
        rows.append(["Mode", f"EAGER (slower), since graph mode failed: {shorten(proof['eager_because'], 120)}"])
    if proof.get("logged", {}).get("kv_cache_tokens"):
        logged, predicted = int(proof["logged"]["kv_cache_tokens"]), proof["predicted"]["kv_cache_tokens"]
        rows.append(["KV cache", f"{logged:,} tokens logged, {predicted:,} predicted"])
    for answer in proof["answers"]:
        rows += [["Asked", shorten(answer["prompt"], 100)], ["Answer", answer["answer"]]]
    subject = f"service {proof['name']}" if "release" in proof else "the endpoint"
    return "\n".join([f"{host}: {subject} is answering", *columns([*rows, ["Try", curl(proof)]])])


def status_rows(
    facts: dict[str, Any], proofs: dict[str, dict[str, Any]], wanted: list[str], address: str
) -> dict[str, list[Any]]:
    """`proofs` are the live health checks of the services that claim to be serving."""
    chips = [] if "error" in facts["npus"] else facts["npus"]["devices"]
    services = []
    for name, state in facts["services"].items():
        record, status = state["proven"], state["status"]
        if not record and name not in wanted:
            continue
        phase = status.get("phase", "stopped") if record or status else "not deployed"
        notes = [
            status.get("detail"),
            proofs.get(name, {}).get("failure"),
            "not in the inventory" * (name not in wanted),
        ]
        notes.append(record and record["eager_because"] and "eager fallback")
        indexes = [each["index"] for each in chips if record and inventory.identity(each) in record["cards"]]
        url = record and _url_or_head(record, url_for(reached_at(record["listen"], address), record["port"]))
        services.append(
            {
                "name": name,
                "state": ("unhealthy" if "failure" in proofs[name] else "healthy") if name in proofs else phase,
                "model": record["served_names"][0] if record else "-",
                "url": url or "-",
                "devices": indexes,
                "owner": record["owner"] if record else "-",
                "note": shorten("; ".join(filter(None, notes)), 200),
            }
        )
    problem = [["-", "-", "-", "unknown", "-", shorten(facts["npus"].get("error", ""), 200)]]
    return {"services": services, "cards": card_rows(facts, {}) if chips else problem}


def status(by_host: dict[str, dict[str, Any] | None]) -> str:
    """One row for each card, and one for each service without any."""
    rows: list[list[Any]] = [
        ["HOST", "CARD", "CHIP", "MEMORY", "HEALTH", "SERVICE", "STATE", "MODEL", "URL", "HOLDERS AND NOTES"]
    ]
    for host, found in by_host.items():
        if not found:
            rows.append([host, *"-" * 8, "no answer from the host"])
            continue
        services = {each["name"]: each for each in found["services"]}
        cardless = [
            ["-", "-", "-", "-", name, ""] for name in services if name not in [row[4] for row in found["cards"]]
        ]
        for *card, name, use in found["cards"] + cardless:
            service = services.get(name, {})
            details = [service.get(key, "-") for key in ("state", "model", "url")]
            rows.append([host, *card, name, *details, "; ".join(filter(None, [use, service.get("note")]))])
    return "\n".join(columns(rows, indent=""))


def daemon_diff(found: dict[str, Any], order: dict[str, Any]) -> list[dict[str, str]]:
    """Of its unit and state. Its configuration holds keys."""
    before, after = (
        each["unit"] + json.dumps(each["state"], indent=1, sort_keys=True) + "\n" for each in (found, order)
    )
    return [{"before": before, "after": after}] * (before != after)
