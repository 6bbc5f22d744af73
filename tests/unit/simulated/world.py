"""Put simulated machines where the collection reaches the real one."""

import os
import urllib.parse
from unittest import mock

from ansible_collections.npuops.ascend.plugins.module_utils._contract.errors import AscendError
from ansible_collections.npuops.ascend.plugins.module_utils._facts import host, images
from ansible_collections.npuops.ascend.plugins.module_utils._npu import inventory, smi
from ansible_collections.npuops.ascend.plugins.module_utils._operations import instances, node
from ansible_collections.npuops.ascend.plugins.module_utils._operations.rollout import beginning
from ansible_collections.npuops.ascend.plugins.module_utils._store import units
from ansible_collections.npuops.ascend.plugins.module_utils._store.store import Store
from ansible_collections.npuops.ascend.plugins.module_utils._supervisor import runtimes
from ansible_collections.npuops.ascend.plugins.module_utils._system import command, ports
from ansible_collections.npuops.ascend.plugins.module_utils._system.http import Client

from .controller import Controller
from .machine import Machine
from .unit import SimulatedRuntime


def build(folder, monkeypatch, clock, count, variables):
    machines = []
    for number in range(count):
        Machine(folder / f"atlas{number + 1}", clock, machines)
    controller = Controller(machines, variables, monkeypatch.setattr)
    by_home = {machine.store.home: machine for machine in machines}

    def request(client, path, body=None, timeout=None):
        port = urllib.parse.urlsplit(client.url).port
        for engine in machines[0].running:  # only the head of a cluster has an API
            if engine.is_ready and engine.record["port"] == port:
                is_admitted = path == "/health" or machines[0].admits(engine, client.key)
                return (200, engine.answer(path, body)) if is_admitted else (401, "{}")
        raise AscendError(f"{client.url} gave no answer.", "unreachable")

    def device_nodes(_folder):
        board = controller.current.hardware.board
        return [*board["nodes"], *(f"davinci{chip['node']}" for chip in board["chips"])]

    for target, name, value in [
        (Store.__init__, "__defaults__", (str(folder / "root"), str(folder / "run"), "systemd", clock)),
        (Store, "at", lambda _place: controller.current.store),
        (Client, "request", request),
        (units, "SystemUnit", lambda instance: by_home[instance.store.home].unit(instance.id)),
        (runtimes, "runtime_of", lambda instance, _record: SimulatedRuntime(by_home[instance.store.home], instance.id)),
        (command, "run", lambda argv, *_more, **_options: controller.current.run(*argv)),
        (command, "which", lambda program: program),
        (smi, "find", lambda _path: "/usr/local/bin/npu-smi"),
        (inventory, "list_directory", device_nodes),
        (ports, "read_text", lambda _path: ""),
        (host, "is_usable", lambda path: path not in controller.current.missing),
        (host, "has_systemd", lambda: True),
        (host, "free_bytes", lambda _path: 2**40),
        (images, "free_bytes", lambda _path: 2**40),
        (instances, "signal", mock.Mock()),
        (beginning, "signal", mock.Mock()),
        (instances, "_what_is_gone", lambda _instance, _record: None),
        (node, "_interfaces", lambda: {controller.current.address: "eth0"}),
        (node, "_source_towards", lambda _peer: controller.current.address),
        (node, "_hold", lambda _ports: []),
        (node, "reach", lambda **_order: {"faults": [], "link_faults": []}),
        (node.links, "read", lambda _cards: ([], [])),
        (os, "fsync", lambda _descriptor: None),
    ]:
        monkeypatch.setattr(target, name, value)
    return controller
