"""A host whose files are real, and whose programs, engines and time are simulated."""

import itertools
import json
import os
import shutil

from ansible_collections.npuops.ascend.plugins.module_utils._contract.errors import AscendError
from ansible_collections.npuops.ascend.plugins.module_utils._store.store import Store
from ansible_collections.npuops.ascend.plugins.module_utils._system.command import Finished
from ansible_collections.npuops.ascend.plugins.module_utils._system.files import read_text

from tests.lab.host import npu_smi

from ..support import Host
from .engine import SimulatedEngine
from .unit import SimulatedUnit

IMAGE = "quay.io/ascend/vllm-ascend:v0.23.0"


class Machine:
    def __init__(self, folder, clock, peers):
        self.name, self.address, self.clock, self.peers = folder.name, f"192.0.2.{len(peers) + 1}", clock, peers
        self.store = Store(str(folder / "home"), str(folder / "run"), clock=clock)
        self.hardware, self.images, self.containers = Host(), {IMAGE}, []
        self.engines, self.commands, self._units = [], [], {}
        self.heartbeats = {}
        self.obstacle = self.survivors = self.fault = self.npu_smi_error = self.measure = None
        self.is_cut_off, self.missing = False, set()
        self.variables = {}  # its part of the inventory, and what tasks have registered
        peers.append(self)

    @property
    def running(self):
        return [engine for engine in self.engines if engine.exit_status is None]

    @property
    def instance(self):
        return self.store.instance("default")

    @property
    def phase(self):
        return self.instance.status().get("phase")

    @property
    def open_engines(self):
        """Those that a client's request would reach."""
        files = {each: self.store.instance(each.record["name"]).path("draining") for each in self.running}
        return [each for each in self.running if each.is_ready and not os.path.exists(files[each])]

    def unit(self, instance_id="default"):
        if instance_id not in self._units:
            self._units[instance_id] = SimulatedUnit(self, self.store.instance(instance_id))
        return self._units[instance_id]

    def reboot(self):
        """As after a cut of power."""
        for engine in self.running:
            engine.stop()
        for unit in self._units.values():
            unit.kill()
            (unit.restart if unit.is_enabled() else unit.stop)()
        shutil.rmtree(self.store.run, ignore_errors=True)

    def check_host(self, _record):
        if self.obstacle:
            raise AscendError(self.obstacle, "missing")
        return {}

    def start_engine(self, record, mode, environment):
        env = record["plan"]["env"]
        fault = env.get("FAULT") if env.get("FAULT_IN", record["name"]) == record["name"] else None
        engine = SimulatedEngine(self.clock, record, mode, None if record["role"] == "router" else self.fault or fault)
        secrets = self.store.instance(record["name"]).secret_files
        engine.secret_env = read_text(secrets.path(environment["NPUOPS_SECRET_ENV"]))
        engine.keys = secrets.keys()
        self.engines.append(engine)
        return engine

    def admits(self, engine, key):
        """Judge a key as npuops_guard.py does."""
        secrets = self.store.instance(engine.record["name"]).secret_files
        keys = secrets.keys()
        return not secrets.has_damaged_keys() and (not keys or key in keys)

    @property
    def units(self):
        return list(self._units.values())

    def run(self, program, *words):
        self.commands.append([program, *words])
        if program == "bash" and words[0].endswith(("measure.sh", "-c")):
            return self.measure(
                read_text(words[0]) or words[1], [each for each in self.running if each.record["cards"]][-1]
            )
        if program == "cp":
            shutil.copytree(*words[-2:], symlinks=True, dirs_exist_ok=True)
        if program.endswith("npu-smi"):
            return Finished(0, self.npu_smi_error or npu_smi.table(self.hardware.board))
        return self._docker(*words) if program == "docker" else Finished(0)

    def _docker(self, verb, *words):
        if verb in ("images", "ps"):
            return Finished(0, " ".join(self.images if verb == "images" else (each["Id"] for each in self.containers)))
        if verb == "create":
            pairs = dict(itertools.pairwise(words))
            self.add_container(
                pairs["--name"],
                dict([pairs["--label"].split("=")]),
                [word[9:] for word in words if word.startswith("--device=")],
            )
        elif verb in ("start", "stop"):
            self._named(words[-1])[0]["State"]["Running"] = verb == "start"
        elif verb == "rm":
            self.containers.remove(self._named(words[-1])[0])
        elif verb == "container":
            return Finished(0, json.dumps([each for name in words[2:] for each in self._named(name)]))
        elif verb == "image":
            return Finished(
                0, json.dumps([{"Id": f"sha256:{each}"} for each in self.images if words[-1].endswith(each)])
            )
        return Finished(0)

    def _named(self, name):
        return [each for each in self.containers if name in (each["Id"], each["Name"])]

    def add_container(self, name, labels, nodes):
        devices = [{"PathOnHost": node} for node in nodes]
        self.containers.append(
            {
                "Id": f"id-of-{name}",
                "Name": name,
                "Image": f"sha256:{IMAGE}",
                "State": {"Running": True, "Pid": 0},
                "Config": {"Labels": labels},
                "HostConfig": {"Runtime": "runc", "Devices": devices, "Privileged": False, "NetworkMode": "host"},
                "NetworkSettings": {},
            }
        )
        return self.containers[-1]
