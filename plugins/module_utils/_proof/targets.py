"""Prove a deployed service or any endpoint, and say what a summary needs to know of it."""

from __future__ import annotations

from typing import Any

from .._errors import AscendError
from .._service.store import Store
from .._text import redact
from . import checks
from .client import Client, url_for
from .diagnosis import explain


def prove_target(store: Store, target: dict[str, Any], key: str | None) -> dict[str, Any]:
    """A deployed service is asked what it was proven with, unless the target brings checks."""
    service = store.service(target["name"])
    record = None if target.get("url") else service.proven()
    if record:
        status = service.status()
        client = Client(url_for(record["listen"], record["port"]), next(iter(service.keys()), key))
        names, questions = record["served_names"], record["checks"]
        facts = {
            "release": record["id"],
            "devices": record["plan"]["devices"],
            "listen": record["listen"],
            "port": record["port"],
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
