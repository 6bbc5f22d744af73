"""Read the clients of the gateway from vllm_gateway_api_key. No message may show a key."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ...module_utils._contract.errors import AscendError
from ...module_utils._system.text import listing
from . import values
from .keys import read_keys

if TYPE_CHECKING:
    from ...module_utils._contract.json_types import Json

UNNAMED = "-"
_LIMITS = ("requests_per_minute", "concurrency")
_FIELDS = ("key", "models", *_LIMITS)


@dataclass(frozen=True)
class GatewayClient:
    name: str
    keys: list[str] = field(repr=False)  # several while one replaces another
    models: list[str] | None = None  # None stands for all
    requests_per_minute: int | None = None
    concurrency: int | None = None


def read_clients(variable: str, value: Json) -> list[GatewayClient]:
    if isinstance(value, str) and re.match(r"\s*\{.*:", value, re.DOTALL):
        value = values.structured(variable, value)
    if not isinstance(value, dict):
        keys = read_keys(variable, value)
        return [GatewayClient(UNNAMED, keys)] if keys else []
    clients = [_client(variable, str(name), entry) for name, entry in value.items()]
    for key in (each for client in clients for each in client.keys):
        holders = [client.name for client in clients if key in client.keys]
        if len(holders) > 1:
            raise AscendError(f"{listing(holders)} in {variable} have the same key. Give each its own.", "bad_input")
    return clients


def _client(variable: str, name: str, entry: Json) -> GatewayClient:
    if name in _FIELDS:
        example = "{team: {key: ..., concurrency: 8}}"
        raise AscendError(f"{variable} has `{name}` where a client's name belongs. Write it as {example}.", "bad_input")
    if not re.fullmatch(r"\w[\w .@-]{0,63}", name):
        message = f"A client's name in {variable} may have up to 64 letters, digits, spaces and the signs . @ - _."
        raise AscendError(message, "bad_input")
    where = f"{name} in {variable}"
    given = (
        {str(key).replace("-", "_"): each for key, each in entry.items()} if isinstance(entry, dict) else {"key": entry}
    )
    for unknown in given.keys() - set(_FIELDS):
        hint = values.suggestion(unknown, _FIELDS)
        raise AscendError(f"{where} has an unknown entry. It may have {listing(_FIELDS)}.{hint}", "bad_input")
    keys = read_keys(f"The key of {where}", given["key"]) if given.get("key") else []
    if not keys:
        raise AscendError(f"{where} has no key. Give it one, or take the client out to revoke it.", "bad_input")
    rate, concurrency = (
        None if given.get(each) is None else values.integer(f"{each} of {where}", given[each], 1, 60_000)
        for each in _LIMITS
    )
    models = None
    if given.get("models") is not None:
        models = [values.text(f"models of {where}", each) for each in values.items(where, given["models"], ",")]
    return GatewayClient(name, keys, models, rate, concurrency)
