"""Carry out a sequence of operations and faults on a simulated host, and check the promises after each step."""

import contextlib
import ipaddress
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from ansible_collections.npuops.ascend.plugins.module_utils._store.secret_files import SecretFiles

from tests.lab.host.make_model import make_model

from . import world
from .accidents import Accidents
from .clock import SimulatedClock
from .performance import Performance

LIMITS = {"stall_timeout": 8, "start_timeout": 20, "watchdog_timeout": 10, "stop_timeout": 5, "drain_timeout": 0}
FOREIGN_UNIT = "[Service]\nExecStart=/bin/somebody-elses"


@dataclass(frozen=True)
class Operation:
    verb: str  # deploy, rollback, stop, start, remove or tune
    name: str = "a"
    seed: int = 0
    engine: str | None = None  # its fault
    key: str | None = None
    listen: str = "127.0.0.1"
    token: str = "hf_first-token"

    def variables(self):
        env = {"HF_TOKEN": self.token, **({"FAULT": self.engine} if self.engine else {})}
        return {
            "name": self.name,
            "args": f"--seed {self.seed}",
            "env": env,
            "api_key": self.key,
            "listen": self.listen,
        }


@dataclass(frozen=True)
class Step:
    operation: Operation | None = None
    fault: str | None = None
    at: int = 0  # the number of a write, or seconds
    rival: Operation | None = None  # of a second controller


@dataclass(frozen=True)
class Seen:
    """What an operator can tell of a proven service."""

    seed: str
    listen: str
    keys: tuple[str, ...]
    token: str


@contextlib.contextmanager
def simulated(count=1):
    clock = SimulatedClock(shortest_sleep=0.5)
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as monkeypatch:
        variables = {"model": str(make_model(Path(scratch, "Qwen3-8B"), gigabytes=1e-6)), **LIMITS}
        variables["report_dir"] = f"{scratch}/reports"
        controller = world.build(Path(scratch), monkeypatch, clock, count, variables)
        accidents = Accidents(controller.machines, clock, monkeypatch)
        try:
            yield controller, accidents, clock
        finally:
            accidents.disarm()
            clock.close()


def run(steps):
    with simulated() as (controller, accidents, clock):
        sequence = Sequence(controller, accidents, clock)
        for step in steps:
            sequence.take(step)
        sequence.check_status()
        sequence.converge()


class Sequence:
    def __init__(self, controller, accidents, clock):
        self._controller, self._accidents, self._clock = controller, accidents, clock
        self._machine = controller.machines[0]
        self._machine.unit("foreign").install(FOREIGN_UNIT)
        self._machine.measure = Performance(clock, is_flat=True)
        self._names = set()

    def take(self, step):
        operations = [each for each in (step.operation, step.rival) if each]
        self._names |= {each.name for each in operations} - {"foreign"}
        before = {name: (self._seen(name), self._is_serving(name)) for name in self._names}
        results = self._carry_out(step, operations)
        self._accidents.disarm()
        self._clock.until(self._is_settled, 300)
        for name, (seen, was_serving) in before.items():
            own = [each for each in operations if each.name == name]
            self._check_service(name, seen, was_serving, own)
            if len(own) == 1 and own[0].verb == "deploy" and own[0] in results:
                self._check_result(own[0], results[own[0]])
        self._check_host()

    def _carry_out(self, step, operations):
        results, clock = {}, self._clock
        processes = self._accidents.controllers = [object() for _each in operations]

        def control(operation, process):
            if operation.verb == "deploy":
                planned = self._controller.plan(**operation.variables())
                clock.sleep(0.3)  # in which another controller may act
                arguments = {"plan": planned.get("plan")}
                done = (
                    planned
                    if planned.get("failed")
                    else self._controller.run("apply", arguments, **operation.variables())
                )
            elif operation.verb == "tune":
                search = {"take_over": True, "tune_budget": 1, "bench_concurrency": 1}
                done = self._controller.run("tune", **operation.variables(), **search)
            else:
                done = self._controller.run("control", {"operation": operation.verb}, name=operation.name)
            results[operation] = done
            clock.kill(process)

        if step.fault in ("crash", "power", "full"):
            self._accidents.arm(step.fault, step.at)
        for operation, process in zip(operations, processes, strict=True):
            clock.in_background(lambda each=operation, own=process: control(each, own), process)
            clock.sleep(step.at % 8 / 2 if step.rival or step.fault in _AT_A_TIME else 0)
        if step.fault in _AT_A_TIME:
            _AT_A_TIME[step.fault](self, step)
        clock.until(lambda: all(map(clock.is_killed, processes)), 300)
        return results

    def _lose_controller(self, _step):
        for process in self._accidents.controllers:
            self._clock.kill(process)

    def _reboot(self, _step):
        self._accidents.cut_power(self._machine)

    def _kill_supervisors(self, _step):
        for unit in self._machine.units:
            unit.kill()

    def _kill_engines(self, _step):
        for engine in (each for each in self._machine.running if each.is_ready):
            engine.die()

    def _freeze_engines(self, _step):
        for engine in self._machine.running:
            engine.is_ready = False

    def _set_clock(self, step):
        self._clock.wall_offset += 86400 if step.at % 2 else -86400

    def _damage_record(self, step):
        record = Path(self._machine.store.instance("a").path("proven", "record.json"))
        if record.exists():
            record.write_text(["", "{}", record.read_text()[:99]][step.at % 3])

    def _engines(self, name):
        return [each for each in self._machine.running if each.record["name"] == name]

    def _is_serving(self, name):
        phase = self._machine.store.instance(name).status().get("phase")
        return phase == "serving" and [each.is_ready for each in self._engines(name)] == [True]

    def _is_settled(self):
        for name in self._names:
            instance, unit = self._machine.store.instance(name), self._machine.unit(name)
            if instance.live_trial() or (unit.is_active and (unit.is_changing or not self._is_serving(name))):
                return False
        return True

    def _seen(self, name):
        instance = self._machine.store.instance(name)
        record = instance.proven()
        if not record:
            return None
        secrets = instance.secret_files
        with tempfile.TemporaryDirectory() as copy:
            # A stopped service settles its secrets when it starts. A copy shows them, and leaves that to be tested.
            if not self._machine.unit(name).is_active:
                secrets = SecretFiles(shutil.copytree(secrets.folder, copy, dirs_exist_ok=True))
                secrets.settle(record.get("trial"))
            token = Path(secrets.path("env.sh")).read_text().strip().partition("=")[2]
            return Seen(record["flags"]["--seed"], record["listen"], tuple(secrets.keys()), token)

    def _check_service(self, name, before, was_serving, operations):
        now, verbs = self._seen(name), {each.verb for each in operations}
        if was_serving and not verbs & {"stop", "remove"}:
            assert self._is_serving(name), "a service that was proven serves again"
        if before and "remove" not in verbs:
            assert now, "a proven release is not lost"
            assert now.keys or not before.keys or any(each.key == "remove" for each in operations), "it keeps a key"
        if now and "rollback" not in verbs:
            wanted = [_as_seen(each) for each in operations if each.verb == "deploy" and not each.engine]
            assert now in [before, *wanted], "it has the old or the new release, each with its own secrets"
        if now and "rollback" in verbs and "deploy" not in verbs:
            assert (now.keys, now.token) == (before.keys, before.token), "a rollback leaves the secrets alone"
        for engine in self._engines(name):
            proven = self._machine.store.instance(name).proven()
            assert proven, "no engine is left without a service"
            assert (engine.record["id"], engine.fault) == (proven["id"], None), "only the proven release runs"
            assert now.token in engine.secret_env, "it runs with the secrets that it was proven with"
            assert all(self._machine.admits(engine, key) for key in now.keys), "its keys work"
            assert self._machine.admits(engine, None) == (not now.keys), "nobody gets in without a key"
            assert self._machine.unit(name).is_active, "a supervisor watches it"

    def _check_result(self, operation, result):
        assert result.get("cause") not in ("module_failed", "os_error"), result
        if not result.get("failed"):
            assert not operation.engine, "a faulty release is never called a success"
            assert self._seen(operation.name) == _as_seen(operation), "a success has what was asked for"
            is_open = not ipaddress.ip_address(operation.listen).is_loopback and not _as_seen(operation).keys
            assert not is_open or "without a key" in self._controller.text

    def _check_host(self):
        store, foreign = self._machine.store, self._machine.unit("foreign")
        claims = store.claims()
        taken = [each for claim in claims.values() for each in (*claim["cards"], *claim["ports"])]
        assert len(taken) == len(set(taken)), "no card or port is claimed twice"
        assert set(claims) == {name for name in self._names if self._seen(name)}, "each claim is a proven service's"
        assert (foreign.text(), foreign.process, foreign.is_enabled()) == (FOREIGN_UNIT, None, False)
        assert not os.path.exists(store.instance("foreign").home)

    def check_status(self):
        rows = self._controller.run("status", {"step": "look"})["status"]["instances"]
        healthy = {row["id"] for row in rows if row["state"] == "healthy"}
        assert healthy == set(filter(self._is_serving, self._names)), "status tells the truth"

    def converge(self):
        for name in sorted(self._names):
            operation = Operation("deploy", name, key="key-final")
            first, second = (self._controller.deploy(**operation.variables()) for _twice in range(2))
            assert not first.get("failed"), first
            assert (second.get("failed"), second["changed"]) == (None, False), "one more deploy changes nothing"
            assert (self._seen(name), self._is_serving(name)) == (_as_seen(operation), True)
            assert self._machine.store.instance(name).damaged_files() == []


def _as_seen(operation):
    keys = () if operation.key in (None, "remove") else (operation.key,)
    return Seen(str(operation.seed), operation.listen, keys, operation.token)


_AT_A_TIME = {
    "lost controller": Sequence._lose_controller,
    "reboot": Sequence._reboot,
    "killed supervisor": Sequence._kill_supervisors,
    "killed engine": Sequence._kill_engines,
    "frozen engine": Sequence._freeze_engines,
    "changed clock": Sequence._set_clock,
    "damaged record": Sequence._damage_record,
}
FAULTS = ["crash", "power", "full", *_AT_A_TIME]
