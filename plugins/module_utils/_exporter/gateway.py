"""Count the gateway's requests by client and model. nginx has no such counters, so they come from its access log."""

from __future__ import annotations

import collections
import json
import re
import subprocess
import threading
import time

from .exposition import metric

_QUOTED = r'("(?:[^"\\]|\\.)*")'
_LINE = re.compile(rf"\S+ {_QUOTED} (\d{{3}}) ([\d.]+) .* client={_QUOTED} model={_QUOTED}")
# Any user can write to the journal under the gateway's tag, so the unit is asked for too.
_FOLLOW = ["journalctl", "--follow", "--lines=0", "--all", "--output=cat", "--identifier=npuops_gateway"]
_FOLLOW += ["_SYSTEMD_UNIT=npuops-gateway.service"]


class GatewayCounts:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._requests: collections.Counter[tuple[str, str, str]] = collections.Counter()
        self._seconds: dict[tuple[str, str, str], float] = collections.defaultdict(float)

    def add(self, line: str) -> None:
        match = _LINE.fullmatch(line.strip())
        if match and match.group(1) != '"GET /health"':
            _request, status, seconds, client, model = match.groups()
            labels = (json.loads(client, strict=False), json.loads(model, strict=False), status)
            with self._lock:
                self._requests[labels] += 1
                self._seconds[labels] += float(seconds)

    def follow_journal(self) -> None:
        while True:
            with subprocess.Popen(_FOLLOW, stdout=subprocess.PIPE, encoding="utf-8", errors="replace") as journal:
                for line in journal.stdout or []:
                    self.add(line)
            time.sleep(5)

    def render(self) -> str:
        with self._lock:
            labels = {key: dict(zip(("client", "model", "status"), key)) for key in self._requests}
            counts = [(labels[key], self._requests[key]) for key in labels]
            seconds = [(labels[key], round(self._seconds[key], 3)) for key in labels]
        text = metric("npuops_gateway_requests_total", "Requests that the gateway has answered.", counts, "counter")
        return text + metric("npuops_gateway_request_seconds_total", "The time that they took.", seconds, "counter")
