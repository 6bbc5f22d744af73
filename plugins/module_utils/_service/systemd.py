"""A service's systemd unit, limited to what systemd 243 (openEuler's) understands."""

from __future__ import annotations

import os
import re

from .. import _command
from .._errors import AscendError
from .._files import read_text, remove_file, write_atomically
from .store import Service

OWNERSHIP_MARK = "Managed by npuops.ascend"
_CURSOR = re.compile(r"^-- cursor: (.*)\n?", re.MULTILINE)


def is_available() -> bool:
    return os.path.isdir("/run/systemd/system")


class Unit:
    def __init__(self, service: Service) -> None:
        self.name = f"vllm-{service.name}.service"
        self.path = f"/etc/systemd/system/{self.name}"

    def text(self) -> str:
        return read_text(self.path) or read_text(f"/usr/lib/systemd/system/{self.name}")

    def is_foreign(self) -> bool:
        return bool(self.text()) and OWNERSHIP_MARK not in self.text()

    def is_enabled(self) -> bool:
        return os.path.lexists(f"/etc/systemd/system/multi-user.target.wants/{self.name}")

    def install(self, text: str) -> None:
        if text != self.text():
            write_atomically(self.path, text)
            _systemctl("daemon-reload")

    def remove(self) -> None:
        if self.text() and not self.is_foreign():
            self.set_enabled(False)
            remove_file(self.path)
            _systemctl("daemon-reload")
            _command.run(["systemctl", "reset-failed", self.name])

    def set_enabled(self, enabled: bool) -> None:
        if enabled != self.is_enabled():
            _systemctl("enable" if enabled else "disable", "--no-reload", self.name)

    def is_queued(self) -> bool:
        """Whether systemd has yet to start it, waiting for a unit that it comes after."""
        return _command.run(["systemctl", "show", "--property=Job", "--value", self.name]).stdout.strip() not in (
            "",
            "0",
        )

    def restart(self) -> None:
        _systemctl("restart", "--no-block", self.name)

    def stop(self) -> None:
        if self.text() and not self.is_foreign():
            _systemctl("stop", "--no-block", self.name)

    def log(self, lines: int, cursor: str | None = None) -> tuple[list[str], str | None]:
        """The last lines, or those after `cursor`; and the cursor to go on from."""
        start = f"--after-cursor={cursor}" if cursor else f"--lines={lines}"
        options = ["--no-pager", "--quiet", "--all", "--show-cursor", "--output=short-iso", "--no-hostname"]
        text = _command.run(["journalctl", f"--unit={self.name}", start, *options]).stdout
        found = _CURSOR.search(text)
        return _CURSOR.sub("", text).splitlines(), found.group(1) if found else cursor


def _systemctl(*arguments: str) -> None:
    finished = _command.run(["systemctl", *arguments], timeout=60)
    if not finished.ok:
        raise AscendError(f"`systemctl {' '.join(arguments)}` failed: {finished.output}", "systemd")
