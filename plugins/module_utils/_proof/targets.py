"""Prove a deployed service or any endpoint, and say what a summary needs to know of it."""

from __future__ import annotations

import concurrent.futures
import time
from typing import Any

from .._errors import AscendError
from .._service.store import Record, Service, Store, is_worker
from .._text import redact
from . import checks
from .client import Client, url_for
from .diagnosis import explain


def prove_all(store: Store, targets: list[dict[str, Any]], keys: dict[str, str]) -> list[dict[str, Any]]:
    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        return list(pool.map(lambda target: prove_target(store, target, keys.get(target["name"])), targets))


def prove_target(store: Store, target: dict[str, Any], key: str | None) -> dict[str, Any]:
    """A deployed service is asked what it was proven with, unless the target brings checks."""
    service = store.service(target["name"])
    record = None if target.get("url") else service.proven()
    if record and is_worker(record):
        return _worker(service, record)
    if record:
        status = service.status()
        client = Client(url_for(record["listen"], record["port"]), next(iter(service.keys()), key))
        names, questions = record["served_names"], record["checks"]
        facts = {
            "release": record["id"],
            "devices": record["plan"]["devices"],
            "listen": record["listen"],
            "port": record["port"],
            "served_names": names,
            "eager_because": record["eager_because"],
            "predicted": record["plan"]["memory"],
            "logged": status.get("logged", {}),
        }
    elif "fallback_url" not in target:
        return {"name": target["name"], "url": "-", "failure": "The service is not deployed."}
    else:
        client = Client(target["url"] or target["fallback_url"], key)
        names, questions, facts, status = target["served_names"], target["fallback_checks"], {}, {"phase": "serving"}
    if target.get("checks") is not None:
        questions = target["checks"]
    result = {"name": target["name"], "url": client.url, "guarded": bool(client.key), **facts}
    try:
        return {**result, **checks.prove(client, names, questions + target.get("extra_checks", []))}
    except AscendError as error:
        failure = explain(redact(str(error), filter(None, [client.key])))
        if status.get("phase") != "serving":
            failure += f"\nThe service is {status.get('phase', 'stopped')}. {status.get('detail', '')}"
        return {**result, "failure": failure}


def _worker(service: Service, record: Record) -> dict[str, Any]:
    """It has no API to ask, and hears a moment late that its head is serving."""
    deadline = time.monotonic() + 3
    while service.status().get("phase") != "serving" and time.monotonic() < deadline:
        time.sleep(0.1)
    head, status = record["cluster"]["nodes"][0], service.status()
    result = {
        "name": service.name,
        "head": head["name"],
        "url": url_for(head["address"], record["cluster"]["api_port"]),
        "served_name": record["served_names"][0],
        "served_names": record["served_names"],
        "devices": record["plan"]["devices"],
        "answers": [],
    }
    failure = f"This worker is {status.get('phase', 'stopped')}. {status.get('detail', '')}"
    return result if status.get("phase") == "serving" else {**result, "failure": failure}
