"""The supervisor archive's command line: HOME RUN NAME SUPERVISOR [start|start-eager|stop|status].

Without a verb it is the supervisor. The verbs are what the generated scripts call where there is no systemd.
The same archive is the exporter of metrics: exporter ADDRESS PORT [NPU_SMI].
"""

from __future__ import annotations

import fcntl
import os
import sys
import time

from .. import _exporter
from .._files import make_directory
from .engine import log_to
from .operations import stop
from .runtimes import end_orphans
from .store import Service, Store
from .supervisor import MODE_VARIABLE, Supervisor
from .units import Scripts


def main(arguments: list[str]) -> int:
    if arguments[0] == "exporter":
        return _exporter.serve(*arguments[1:])
    home, run, name, supervisor, *verb = arguments
    service = Store(home, run, supervisor).service(name)
    if verb:
        return {"start": _start, "start-eager": _start_eager, "stop": _stop, "status": _status}[verb[0]](service)
    log_to(None if supervisor == "systemd" else service.log_file)
    if supervisor == "scripts":
        _take_over(service)
        if not (service.read_state("trial") or Scripts(service).is_enabled()):
            return 0  # it was stopped while this one waited for its turn
    return Supervisor(service).run()


def _tell(text: str) -> None:
    sys.stdout.write(text + "\n")


def _take_over(service: Service) -> None:
    """The lock is held for the supervisor's life, so that there are never two."""
    make_directory(service.run)
    lock = os.open(os.path.join(service.run, "supervisor.lock"), os.O_RDWR | os.O_CREAT, 0o600)
    while True:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            Scripts(service).stop()
            time.sleep(0.1)
        else:
            return


def _start(service: Service) -> int:
    if not service.status():
        Scripts(service).set_enabled(True)
        Scripts(service).restart()
        deadline = time.monotonic() + 10
        while not service.status() and time.monotonic() < deadline:
            time.sleep(0.05)
    _status(service)
    return 0 if service.status() else 1


def _start_eager(service: Service) -> int:
    if "eager" not in (service.proven() or {"modes": []})["modes"]:
        _tell("This release has no eager mode. Deploy it with vllm_mode=auto or eager.")
        return 1
    if service.status():
        _tell("It is running already. Run stop.sh first.")
        return 1
    os.environ[MODE_VARIABLE] = "eager"
    return _start(service)


def _stop(service: Service) -> int:
    was_running = bool(service.status())
    stop(service, {})
    while service.status():
        time.sleep(0.1)
    survivors = end_orphans(service) or (was_running and service.read_state("status").get("survivors"))
    _tell(survivors or f"{service.name}: stopped")
    return 1 if survivors else 0


def _status(service: Service) -> int:
    """0 when it serves; otherwise 3, as init scripts have it."""
    status, record = service.status(), service.proven()
    where = f" at {record['plan']['url']}" if record and status.get("phase") == "serving" else ""
    _tell(f"{service.name}: {status.get('phase', 'stopped')}{where}. {status.get('detail') or ''}".rstrip())
    _tell(f"The log is {service.log_file}")
    return 0 if status.get("phase") == "serving" else 3
