"""One run of a release's engine, and its output."""

from __future__ import annotations

import codecs
import os
import re
import signal
import subprocess
import threading
from typing import IO, TYPE_CHECKING

from .._contract.errors import AscendError
from .._store.records import api_url
from .._store.store import Instance
from .._system.http import Client
from .._system.text import printable, redact
from .._verify.engine_log import EngineLog
from .log import log_line
from .runtimes import runtime_of
from .watchdog import METRICS_PATH

if TYPE_CHECKING:
    from .._contract.records import Record

_MAX_LINE = 16_000


def client_for(instance: Instance, record: Record) -> Client:
    return Client(api_url(record), next(iter(instance.keys()), None))


def metrics_of(client: Client) -> str | None:
    try:
        status, text = client.request(METRICS_PATH, timeout=5)
    except AscendError:
        return None
    return text if status == 200 else None


class Engine:
    def __init__(self, instance: Instance, record: Record, mode: str, environment: dict[str, str]) -> None:
        self.record = record
        self.mode = mode
        self.log = EngineLog(instance.store.clock.now)
        self._instance = instance
        self._secrets = instance.secret_files.values()
        self._process = subprocess.Popen(
            ["bash", instance.path("releases", record["id"], "run.sh"), mode],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, **environment},
            start_new_session=True,
        )
        self._reader = threading.Thread(target=self._read, args=(self._process.stdout,), daemon=True)
        self._reader.start()

    def _read(self, output: IO[bytes]) -> None:
        """Pass the engine's output to the log. Progress bars end their lines with a carriage return, or not at all."""
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        pending = ""
        with output:
            for chunk in iter(lambda: os.read(output.fileno(), 65536), b""):
                *lines, pending = re.split(r"[\r\n]", pending + decoder.decode(chunk))
                if len(pending) > _MAX_LINE or pending.endswith(("/s]", "/it]")):
                    lines, pending = [*lines, pending], ""
                self._add(lines)
        self._add([pending])

    def _add(self, lines: list[str]) -> None:
        for line in (each for each in lines if each.strip() and f"GET {METRICS_PATH} " not in each):
            clean = printable(redact(line, self._secrets)[:_MAX_LINE])
            self.log.add(clean)
            log_line(clean)

    def wait(self, seconds: float) -> int | None:
        """Return the exit status once it has ended and its last words are read, or None while it runs."""
        try:
            status = self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        self._reader.join(1)
        return status

    def stop(self) -> None:
        trouble = runtime_of(self._instance, self.record).end()
        if trouble:
            log_line(trouble)
        if self.wait(0.5) is None:
            # It was still creating the container, which is therefore looked for again.
            os.killpg(self._process.pid, signal.SIGKILL)
            self.wait(5)
            runtime_of(self._instance, self.record).end()
