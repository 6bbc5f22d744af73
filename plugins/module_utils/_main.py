"""The supervisor archive's command line: HOME RUN NAME SUPERVISOR [start|start-eager|stop|status].

Without a verb it is the supervisor. The verbs are what the generated scripts call where there is no systemd.
The same archive is the exporter of metrics: exporter ADDRESS PORT [NPU_SMI].
"""

from __future__ import annotations

import fcntl
import os
import sys
import time

from ._exporter import server
from ._operations.instances import stop
from ._operations.rollout.runner import Runner
from ._store.store import Instance, Store
from ._store.units import Scripts
from ._supervisor.dependencies import Dependencies
from ._supervisor.log import log_to
from ._supervisor.runtimes import end_orphans
from ._supervisor.supervisor import Supervisor
from ._system.files import make_directory

_MODE_VARIABLE = "NPUOPS_MODE"  # the one mode to start in, for the next supervisor only


def main(arguments: list[str]) -> int:
    if arguments[0] == "exporter":
        return server.serve(*arguments[1:])
    home, run, name, supervisor, *verb = arguments
    instance = Store(home, run, supervisor).instance(name)
    if verb:
        return {"start": _start, "start-eager": _start_eager, "stop": _stop, "status": _status}[verb[0]](instance)
    log_to(None if supervisor == "systemd" else instance.log_file)
    if supervisor == "scripts":
        _take_over(instance)
        if not (instance.trial() or Scripts(instance).is_enabled()):
            return 0  # it was stopped while this one waited for its turn
    rollout = instance.rollout()
    if rollout:
        return Runner(instance, rollout).run()
    return Supervisor(instance, Dependencies.real(instance), os.environ.get(_MODE_VARIABLE)).run()


def _tell(text: str) -> None:
    sys.stdout.write(text + "\n")


def _take_over(instance: Instance) -> None:
    """Stop any other supervisor of the instance, and hold a lock so that there are never two."""
    make_directory(instance.run)
    lock = os.open(os.path.join(instance.run, "supervisor.lock"), os.O_RDWR | os.O_CREAT, 0o600)
    while True:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            Scripts(instance).stop()
            time.sleep(0.1)
        else:
            return


def _start(instance: Instance) -> int:
    if not instance.status():
        Scripts(instance).set_enabled(True)
        Scripts(instance).restart()
        deadline = time.monotonic() + 10
        while not instance.status() and time.monotonic() < deadline:
            time.sleep(0.05)
    _status(instance)
    return 0 if instance.status() else 1


def _start_eager(instance: Instance) -> int:
    record = instance.proven()
    if not record or "eager" not in record["modes"]:
        _tell("This release has no eager mode. Deploy it with vllm_mode=auto or eager.")
        return 1
    if instance.status():
        _tell("It is running already. Run stop.sh first.")
        return 1
    os.environ[_MODE_VARIABLE] = "eager"
    return _start(instance)


def _stop(instance: Instance) -> int:
    was_running = bool(instance.status())
    stop(instance)
    while instance.status():
        time.sleep(0.1)
    survivors = end_orphans(instance) or (instance.last_status().get("survivors") if was_running else None)
    _tell(survivors or f"{instance.id}: stopped")
    return 1 if survivors else 0


def _status(instance: Instance) -> int:
    """Print the status. Return 0 if it serves, and otherwise 3, as init scripts do."""
    status, record = instance.status(), instance.proven()
    where = f" at {record['plan']['url']}" if record and status.get("phase") == "serving" else ""
    _tell(f"{instance.id}: {status.get('phase', 'stopped')}{where}. {status.get('detail') or ''}".rstrip())
    _tell(f"The log is {instance.log_file}")
    return 0 if status.get("phase") == "serving" else 3
