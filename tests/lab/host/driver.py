"""The simulated kernel driver: it makes the device nodes, and keeps account of who holds which chip.

Clients reach it through a socket in the driver's lib64 folder, so a container without that mount has no driver.
/etc/lab/board.json describes the board. Tests edit it to set memory, health, or an error of npu-smi.
"""

from __future__ import annotations

import json
import os
import socket
import socketserver
import stat
import struct
import subprocess
import time
from pathlib import Path
from typing import Any

SOCKET = Path("/usr/local/Ascend/driver/lib64/.driver.sock")
HOLDS: list[dict[str, Any]] = []


def board() -> dict[str, Any]:
    return json.loads(Path("/etc/lab/board.json").read_text())


def state() -> dict[str, Any]:
    current = board()
    for chip in current["chips"]:
        held = [hold for hold in HOLDS if chip["node"] in hold["nodes"]]
        chip["used"] += sum(hold["mb"] for hold in held)
        chip["processes"] = [hold for hold in held if hold["alive"] or current["lists_the_dead"]]
    return current


def mapped_by_another_container(pid: int, nodes: list[int]) -> bool:
    ids = subprocess.run(["docker", "ps", "-q"], capture_output=True, text=True, check=False).stdout.split()
    described = (
        subprocess.run(["docker", "inspect", *ids], capture_output=True, text=True, check=False).stdout if ids else "[]"
    )
    own_group = Path(f"/proc/{pid}/cgroup").read_text()
    return any(
        device["PathOnHost"] == f"/dev/davinci{node}"
        for container in json.loads(described)
        if container["Id"] not in own_group
        for device in container["HostConfig"]["Devices"] or []
        for node in nodes
    )


class Handler(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        request = json.loads(self.rfile.readline())
        if "nodes" not in request:
            self.reply(state())
            return
        pid = struct.unpack("3i", self.connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
        if not request["privileged"] and mapped_by_another_container(pid, request["nodes"]):
            self.reply({"error": -8020})
            return
        hold = {**request, "pid": pid, "alive": True}
        HOLDS.append(hold)
        try:
            self.reply({})
            self.rfile.read()
        finally:
            hold["alive"] = False
            time.sleep(board()["release_seconds"])
            HOLDS.remove(hold)

    def reply(self, value: dict[str, Any]) -> None:
        self.wfile.write(json.dumps(value).encode() + b"\n")


def main() -> None:
    for name in board()["nodes"] + [f"davinci{chip['node']}" for chip in board()["chips"]]:
        os.mknod(f"/dev/{name}", stat.S_IFCHR, os.makedev(1, 3))
        os.chmod(f"/dev/{name}", 0o666)
    SOCKET.unlink(missing_ok=True)
    server = socketserver.ThreadingUnixStreamServer(str(SOCKET), Handler)
    SOCKET.chmod(0o666)
    if os.fork() == 0:
        server.serve_forever()


if __name__ == "__main__":
    main()
