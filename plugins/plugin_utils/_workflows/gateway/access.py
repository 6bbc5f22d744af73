"""Who may use which model through the gateway, and how much."""

from __future__ import annotations

import hashlib
import json
import math
from dataclasses import dataclass

from ....module_utils._system.text import listing
from ..._plan.digest import digest
from ..._settings.clients import UNNAMED, GatewayClient
from .pools import Pool

OWN_CHECKS = "(checks)"  # the name under which the gateway's own requests are logged


@dataclass(frozen=True)
class Access:
    client: GatewayClient
    pools: list[Pool]  # that it may use

    @property
    def id(self) -> str:
        """Its name in the configuration. That stays the same, so that its counts outlast a reload."""
        return f"client_{digest(self.client.name)}"

    @property
    def models(self) -> list[str]:
        return [pool.model for pool in self.pools if pool.is_listed]

    @property
    def retry_seconds(self) -> int:
        return math.ceil(60 / (self.client.requests_per_minute or 60))

    @property
    def limits(self) -> str:
        rate, concurrency = self.client.requests_per_minute, self.client.concurrency
        return listing([*([f"{rate} a minute"] if rate else []), *([f"{concurrency} at once"] if concurrency else [])])


def of_clients(clients: list[GatewayClient], pools: list[Pool]) -> list[Access]:
    return [
        Access(each, [pool for pool in pools if each.models is None or pool.allowed_by & set(each.models)])
        for each in clients
    ]


def key_for_checks(clients: list[GatewayClient], pools: list[Pool]) -> str | None:
    """Return a key for the gateway's own requests, which use up no client's limits. Only its host may use it."""
    if all(client.name == UNNAMED for client in clients):
        return None
    secrets = [*(client.keys for client in clients), *(pool.keys for pool in pools)]
    return hashlib.sha256(json.dumps(secrets).encode()).hexdigest()


def warnings(clients: list[GatewayClient], pools: list[Pool]) -> list[str]:
    known = {pool.model for pool in pools}
    unknown = {client.name: [name for name in client.models or [] if name not in known] for client in clients}
    return [
        f"The client {name} may use {listing(models)}, which no replica serves."
        for name, models in unknown.items()
        if models
    ]
