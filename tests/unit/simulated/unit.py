"""A systemd unit that runs the real supervisor, with simulated dependencies."""

import functools

from ansible_collections.npuops.ascend.plugins.module_utils._operations.rollout.runner import Runner
from ansible_collections.npuops.ascend.plugins.module_utils._store.units import RETIRED, Unit
from ansible_collections.npuops.ascend.plugins.module_utils._supervisor import housekeeping
from ansible_collections.npuops.ascend.plugins.module_utils._supervisor.cluster.heartbeat import Heartbeat
from ansible_collections.npuops.ascend.plugins.module_utils._supervisor.dependencies import Dependencies
from ansible_collections.npuops.ascend.plugins.module_utils._supervisor.engine import client_for
from ansible_collections.npuops.ascend.plugins.module_utils._supervisor.runtimes import Runtime
from ansible_collections.npuops.ascend.plugins.module_utils._supervisor.signals import Stop
from ansible_collections.npuops.ascend.plugins.module_utils._supervisor.supervisor import Supervisor


class SimulatedSignals:
    def __init__(self, clock):
        self._clock, self.are_handled = clock, False

    def handle(self, on_tick):
        def tick():
            self._clock.sleep(5)
            while self.are_handled:
                on_tick()
                self._clock.sleep(5)

        self.are_handled = True
        self._clock.in_background(tick)

    def ignore(self):
        self.are_handled = False


class SimulatedUnit(Unit):
    def __init__(self, machine, instance):
        super().__init__(instance)
        self.path = f"/simulated/vllm-{instance.id}.service"
        self._machine, self._clock = machine, machine.clock
        self._text, self._is_enabled = "", False
        self._supervisor = self._signals = self._start_at = None
        self._is_stopping, self._heartbeats = False, []
        self._clock.in_background(self._manage, process="systemd")

    @property
    def is_active(self):
        return bool(self._supervisor or self._start_at)

    @property
    def is_changing(self):
        return bool(self._is_stopping or self._start_at)

    @property
    def process(self):
        return self._signals

    def text(self):
        return self._text

    def install(self, text):
        self._text = text

    def remove(self):
        self._text, self._is_enabled = "", False

    def is_enabled(self):
        return self._is_enabled

    def set_enabled(self, enabled):
        self._is_enabled = enabled

    def restart(self):
        self._is_stopping, self._start_at = bool(self._supervisor), self._clock.now()

    def stop(self):
        self._is_stopping, self._start_at = bool(self._supervisor), None

    def kill(self):
        """As SIGKILL would. The engine lives on, and systemd starts the supervisor again."""
        if self._supervisor:
            self._ended(137)

    def _manage(self):
        while True:
            if self._supervisor and self._is_stopping and self._signals.are_handled:
                self._signals.ignore()
                self._clock.interrupt(self._supervisor, Stop())
            elif not self._supervisor and self._start_at and self._start_at <= self._clock.now():
                self._signals, self._start_at = SimulatedSignals(self._clock), None
                self._supervisor = self._clock.in_background(self._supervise, process=self._signals)
            self._clock.sleep(0.5)

    def _supervise(self):
        machine, instance = self._machine, self._instance
        uses = Dependencies(
            clock=self._clock,
            signals=self._signals,
            unit=self,
            check_host=machine.check_host,
            find_survivors=lambda _record: machine.survivors,
            runtime_of=lambda _record: SimulatedRuntime(machine, instance.id),
            start_engine=machine.start_engine,
            client_for=functools.partial(client_for, instance),
            open_heartbeat=self._open_heartbeat,
            is_listening=lambda address, port: SimulatedHeartbeat.find(machine, address, port) is not None,
            tidy=functools.partial(housekeeping.tidy, instance),
        )
        try:
            rollout = instance.rollout()
            exit_status = self._roll_out(rollout) if rollout else Supervisor(instance, uses).run()
        except OSError:  # of a full disk; systemd starts it again
            exit_status = 1
        self._ended(exit_status)

    def _open_heartbeat(self, cluster, read_state):
        self._heartbeats.append(SimulatedHeartbeat(self._machine, cluster, read_state))
        return self._heartbeats[-1]

    def _roll_out(self, rollout):
        self._signals.are_handled = True
        try:
            return Runner(self._instance, rollout, self._open_heartbeat).run()
        except Stop:
            return 143

    def _ended(self, exit_status):
        self._clock.kill(self._signals)
        while self._heartbeats:
            self._heartbeats.pop().close()
        if self._instance.last_status():
            self._instance.save_status({**self._instance.last_status(), "started": -1})
        if not self._is_stopping and exit_status != RETIRED and self._text:
            self._start_at = self._clock.now() + 2
        self._supervisor, self._is_stopping = None, False


class SimulatedRuntime(Runtime):
    def __init__(self, machine, instance_id):
        self._machine, self._id = machine, instance_id

    def end(self):
        for engine in self._machine.running:
            if engine.record["name"] == self._id:
                engine.stop()

    obstacle = end


class SimulatedHeartbeat:
    def __init__(self, machine, cluster, read_state):
        self.addresses, self.port = Heartbeat.place_of(cluster)
        self._machine, self.read_state = machine, read_state
        machine.heartbeats[self.port] = self

    @staticmethod
    def find(asker, address, port):
        (peer,) = (each for each in asker.peers if each.address == address)
        return None if peer.is_cut_off or asker.is_cut_off else peer.heartbeats.get(port)

    def ask(self, rank):
        other = self.find(self._machine, self.addresses[rank], self.port)
        return other and other.read_state()

    def close(self):
        if self._machine.heartbeats.get(self.port) is self:
            del self._machine.heartbeats[self.port]
