"""What /proc says about a process."""

from __future__ import annotations

import contextlib
import os
import pwd
import re
import signal
import time
from typing import Any, Sequence

from ._files import read_text
from ._text import redact, shorten

ROOTS_HOME = "/var/lib/npuops"
SERVICE_VARIABLE = "NPUOPS_SERVICE"  # for an engine without a container of its own: its service's folder
_CONTAINER_ID = re.compile(r"(?:docker[-/]|libpod-|containerd[-:]|crio-|/)([0-9a-f]{64})(?:\.scope|/|$)", re.MULTILINE)


def pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def start_time(pid: int) -> int | None:
    """Clock ticks since boot, which tell a process from a later one with its pid. None when it has ended."""
    fields = read_text(f"/proc/{pid}/stat").rpartition(")")[2].split()
    return int(fields[19]) if len(fields) > 19 and fields[0] != "Z" else None


def describe(pid: int) -> dict[str, Any]:
    """All but the pid is None for a process that has gone or lives in another pid namespace."""
    command = read_text(f"/proc/{pid}/cmdline").replace("\0", " ").strip() or read_text(f"/proc/{pid}/comm")
    containers = _CONTAINER_ID.findall(read_text(f"/proc/{pid}/cgroup"))
    return {
        "pid": pid,
        "started": start_time(pid),
        "user": _user(pid),
        "command": shorten(redact(command[:4096]), 120) or None,
        "container_id": containers[-1] if containers else None,
        "service": os.path.basename(service_folder(pid) or "") or None,
    }


def service_folder(pid: int) -> str | None:
    """Other users have services of their own, perhaps of the same name. Root's may run as a container's user."""
    mark = SERVICE_VARIABLE.encode() + b"="
    try:
        with open(f"/proc/{pid}/environ", "rb") as file:
            entries, is_own = file.read().split(b"\0"), os.fstat(file.fileno()).st_uid == os.geteuid()
    except OSError:
        return None
    folder = next((os.fsdecode(entry[len(mark) :]) for entry in entries if entry.startswith(mark)), "")
    return folder if folder and (is_own or folder.startswith(ROOTS_HOME + "/")) else None


def _user(pid: int) -> str | None:
    match = re.search(r"^Uid:\s+(\d+)", read_text(f"/proc/{pid}/status"), re.MULTILINE)
    if not match:
        return None
    try:
        return pwd.getpwuid(int(match.group(1))).pw_name
    except KeyError:
        return match.group(1)


def end(processes: Sequence[dict[str, Any]], grace: float) -> None:
    """TERM, then KILL after `grace` seconds; each signal only if the pid is still the same process."""

    def remaining() -> list[int]:
        return [each["pid"] for each in processes if each["started"] and start_time(each["pid"]) == each["started"]]

    for signum, patience in ((signal.SIGTERM, grace), (signal.SIGKILL, 2)):
        for pid in remaining():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signum)
        deadline = time.monotonic() + patience
        while remaining() and time.monotonic() < deadline:
            time.sleep(0.1)
