"""A host's deployed services, as a gateway or Prometheus has to know them."""

from __future__ import annotations

from typing import Any

from ..module_utils._proof.client import url_for
from ..module_utils._service.store import is_worker
from . import _planning, _views
from ._action import Action
from ._planner.settings import Settings, read


def whole_inventory(action: Action) -> Settings:
    """A host's entry is replaced as a whole, so vllm_name must not leave any of vllm_services out."""
    variables = action.variables()
    return read({**variables, "vllm_name": None} if variables.get("vllm_services") else variables)


def records(action: Action) -> dict[str, dict[str, Any]]:
    """Of the inventory's services that have an API on this host, whether or not they are running."""
    settings = whole_inventory(action)
    states = _planning.look(action, settings, with_engines=False)["services"]
    found = {service.name: states[service.name]["proven"] for service in settings.services}
    return {name: record for name, record in found.items() if record and not is_worker(record)}


def url_of(action: Action, record: dict[str, Any]) -> str:
    return url_for(_views.reached_at(record["listen"], action.address()), record["port"])
