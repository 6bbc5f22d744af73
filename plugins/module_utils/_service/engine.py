"""One run of a release's engine, and its output."""

from __future__ import annotations

import codecs
import io
import logging.handlers
import os
import re
import signal
import subprocess
import sys
import threading
from typing import IO

from .._errors import AscendError
from .._proof.client import Client, url_for
from .._proof.engine_log import EngineLog
from .._text import printable, redact
from .runtimes import runtime_of
from .store import Record, Service
from .watchdog import METRICS_PATH

LOG_BYTES = 20 * 2**20
_MAX_LINE = 16_000


def log_to(path: str | None) -> None:
    """To a file that is rotated, or else to standard output, which is the journal."""
    logging.raiseExceptions = False  # a full disk under the log must not end the service
    if path:
        handler: logging.Handler = logging.handlers.RotatingFileHandler(path, "a", LOG_BYTES, 2, "utf-8")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%S"))
    else:
        handler = logging.StreamHandler(io.TextIOWrapper(sys.stdout.buffer, "utf-8", "replace"))
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[handler])


def say(text: str) -> None:
    logging.info("%s", text)


def client_for(service: Service, record: Record) -> Client:
    return Client(url_for(record["listen"], record["port"]), next(iter(service.keys()), None))


def metrics_of(service: Service, record: Record) -> str | None:
    try:
        status, text = client_for(service, record).request(METRICS_PATH, timeout=5)
    except AscendError:
        return None
    return text if status == 200 else None


class Engine:
    def __init__(self, service: Service, record: Record, mode: str, environment: dict[str, str]) -> None:
        self.record = record
        self.mode = mode
        self.log = EngineLog()
        self._service = service
        self._secrets = service.secrets()
        self._process = subprocess.Popen(
            ["bash", service.path("releases", record["id"], "run.sh"), mode],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, **environment},
            start_new_session=True,
        )
        self._reader = threading.Thread(target=self._read, args=(self._process.stdout,), daemon=True)
        self._reader.start()

    def _read(self, output: IO[bytes]) -> None:
        """Progress bars end their lines with a carriage return, or not at all."""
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
            say(clean)

    def wait(self, seconds: float) -> int | None:
        """The exit status once it has ended and its last words are read; None while it runs."""
        try:
            status = self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        self._reader.join(1)
        return status

    def stop(self) -> None:
        trouble = runtime_of(self._service, self.record).end()
        if trouble:
            say(trouble)
        if self.wait(0.5) is None:
            # It was still creating the container, which is therefore looked for again.
            os.killpg(self._process.pid, signal.SIGKILL)
            self.wait(5)
            runtime_of(self._service, self.record).end()
