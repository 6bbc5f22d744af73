"""Metrics for Prometheus: the cards and the services' phases, and a way to services that listen only on loopback."""

from __future__ import annotations

import http.server
import os
import socket
import socketserver
import threading
import time
from typing import TYPE_CHECKING, Callable

from .._contract.errors import AscendError
from .._npu import inventory
from .._store.names import replica_of
from .._store.records import apis_of
from .._store.store import DRAINING, Instance, Store
from .._store.units import unit_of
from .._system.http import Client
from .exposition import metric
from .gateway import GatewayCounts

if TYPE_CHECKING:
    from .._contract.npus import Device
    from .._contract.records import Record

_FRESH_SECONDS = 2  # however many ask, npu-smi runs no more often
_CARD_METRICS: dict[str, tuple[str, Callable[[Device], float | None]]] = {
    "npu_memory_used_bytes": ("Memory in use on the chip.", lambda chip: chip["memory_used_mb"] * 2**20),
    "npu_memory_total_bytes": ("The chip's memory.", lambda chip: chip["memory_total_mb"] * 2**20),
    "npu_utilization_ratio": (
        "The share of time that its AI cores work.",
        lambda chip: None if chip["utilization_percent"] is None else chip["utilization_percent"] / 100,
    ),
    "npu_temperature_celsius": ("The chip's temperature.", lambda chip: chip["temperature_c"]),
    "npu_healthy": ("1 if npu-smi reports the chip's health as OK.", lambda chip: int(chip["health"].upper() == "OK")),
}


def _phase(instance: Instance) -> str:
    """Return the phase for the metric.

    Only a first start is `starting`, and only a service that somebody stopped is `stopped`.
    """
    status = instance.status()
    if not status:
        return "dead" if unit_of(instance).is_enabled() else "stopped"
    return "restarting" if status["phase"] == "starting" and status.get("has_crashed") else status["phase"]


def _in_use(store: Store) -> list[Record]:
    """Return a record for each replica. During an update side by side, it is the one that clients reach."""
    instances = sorted(store.instances(), key=lambda each: not os.path.exists(each.path(DRAINING)))
    records = filter(None, (each.proven() for each in instances))
    return list({replica_of(each["name"]): each for each in records}.values())


def engine_urls(store: Store) -> dict[str, str]:
    return {replica_of(name): url for record in _in_use(store) for name, url in apis_of(record).items()}


def render(store: Store, chips: list[Device] | None) -> str:
    """Return the metrics as text. `chips` is None if npu-smi has failed."""
    owners = {card: name for name, claim in store.claims().items() for card in claim["cards"]}
    records = [record for record in (each.proven() for each in store.instances()) if record]
    services = {record["name"]: record["service"] for record in records}

    def owner(instance_id: str) -> dict[str, str]:
        return {"service": services.get(instance_id, instance_id), "instance_id": replica_of(instance_id)}

    labelled = [
        ({"card": chip["index"], "chip": chip["name"], **owner(owners.get(inventory.identity(chip), ""))}, chip)
        for chip in chips or []
    ]
    is_only_gateway = chips is None and not records and os.path.isdir(os.path.join(store.home, "gateway"))
    text = metric("npu_smi_up", "1 if npu-smi gave a table.", [] if is_only_gateway else [({}, int(chips is not None))])
    for name, (meaning, read) in _CARD_METRICS.items():
        text += metric(name, meaning, [(labels, read(chip)) for labels, chip in labelled])
    phases = [({**owner(each["name"]), "phase": _phase(store.instance(each["name"]))}, 1) for each in _in_use(store)]
    return text + metric("npuops_service_phase", "1 for the phase that the service is in.", phases)


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, store: Store, listen: str, port: int, npu_smi: str | None) -> None:
        self.address_family = socket.AF_INET6 if ":" in listen else socket.AF_INET
        super().__init__((listen, port), _Handler)
        self.store, self._npu_smi, self.gateway = store, npu_smi, GatewayCounts()
        self._lock, self._text, self._read_at = threading.Lock(), "", 0.0

    def metrics(self) -> str:
        with self._lock:
            if not self._text or time.monotonic() - self._read_at > _FRESH_SECONDS:
                try:
                    chips = inventory.read(self._npu_smi, timeout=8)["devices"]
                except AscendError:
                    chips = None
                self._text, self._read_at = render(self.store, chips), time.monotonic()
            return self._text + self.gateway.render()


class _Handler(http.server.BaseHTTPRequestHandler):
    server: _Server
    timeout = 20

    def do_GET(self) -> None:
        status, text = (200, self.server.metrics()) if self.path == "/metrics" else self._of_an_instance()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
        self.end_headers()
        self.wfile.write(text.encode())

    def _of_an_instance(self) -> tuple[int, str]:
        """Fetch the metrics of an instance.

        The asker's own key is passed on, so this opens nothing that a key guards.
        """
        urls = {f"/services/{name}/metrics": url for name, url in engine_urls(self.server.store).items()}
        if self.path not in urls:
            return 404, "There are /metrics and /services/<name>/metrics.\n"
        key = self.headers.get("Authorization", "").partition(" ")[2]
        try:
            return Client(urls[self.path], key, 8).request("/metrics")
        except (AscendError, ValueError) as error:
            return 502, f"{error}\n"

    def log_message(self, *_arguments: object) -> None:
        """Log nothing, because a line for each scrape would fill the journal."""


def serve(listen: str, port: str, npu_smi: str | None = None) -> int:
    server = _Server(Store(), listen, int(port), npu_smi)
    threading.Thread(target=server.gateway.follow_journal, daemon=True).start()
    server.serve_forever()
    return 0
