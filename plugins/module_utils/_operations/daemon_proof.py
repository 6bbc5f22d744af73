"""Prove the gateway or the exporter by real requests."""

from __future__ import annotations

import concurrent.futures
import socket
from typing import TYPE_CHECKING

from .._contract.errors import AscendError
from .._system.http import Client
from .._system.text import listing, redact, shorten

if TYPE_CHECKING:
    from .._contract.daemons import DaemonFault, DaemonProbe, KeyCheck

_TIMEOUT = 60
_NO_SUCH_ROUTE = (400, 404, 405, 501)  # how vLLM's releases answer a request that is for another kind of model
_NO_REPLICA = (502, 503, 504)


def faults_of(url: str, probes: list[DaemonProbe]) -> list[DaemonFault]:
    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        return list(filter(None, pool.map(lambda probe: _fault_of(url, probe), probes)))


def require_keys_taken(checks: list[KeyCheck]) -> None:
    """Refuse keys that a running replica does not take. One that does not answer proves nothing."""

    def refuses(check: KeyCheck) -> bool:
        try:
            return Client(check["url"], check["key"], 3).request("/v1/models")[0] == 401
        except AscendError:
            return False

    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        urls = [check["url"] for check, is_refused in zip(checks, pool.map(refuses, checks)) if is_refused]
    if urls:
        message = f"The replica at {listing(urls)} does not take vllm_api_key, so the gateway is left as it was."
        raise AscendError(f"{message} Change a key on all its hosts in one run.", "unauthorized")


def _fault_of(url: str, probe: DaemonProbe) -> DaemonFault | None:
    client = Client(url, probe["key"], _TIMEOUT, checks_certificate=False)  # no certificate names loopback
    try:
        status, text = _ask(client, probe)
        if status == 200 and probe["key"] and _ask(Client(url, None, _TIMEOUT, False), probe)[0] != 401:
            return {"text": f"{probe['what']}: it also answers without the key.", "was_so_before": False}
    except AscendError as error:
        is_slow = isinstance(error.__context__, socket.timeout)
        return {"text": f"{probe['what']}: {error}", "was_so_before": is_slow and probe["adds_no_replica"]}
    if status == 200:
        return None
    said = shorten(redact(text, filter(None, [probe["key"]])), 200)
    was_so_before = status in _NO_REPLICA and probe["adds_no_replica"]
    return {"text": f"{probe['what']}: HTTP {status}: {said}", "was_so_before": was_so_before}


def _ask(client: Client, probe: DaemonProbe) -> tuple[int, str]:
    """Return the answer of the first route that the model has."""
    for path, body in probe["requests"]:
        status, text = client.request(path, body)
        if status not in _NO_SUCH_ROUTE:
            break
    return status, text
