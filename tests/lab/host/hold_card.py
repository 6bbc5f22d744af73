"""Somebody else's job: `hold-card NODE MB [--stubborn]`. With 0 MB it only opens the device node."""

from __future__ import annotations

import json
import os
import signal
import socket
import sys

if __name__ == "__main__":
    node, megabytes = int(sys.argv[1]), int(sys.argv[2])
    if "--stubborn" in sys.argv:
        signal.signal(signal.SIGTERM, lambda *_: os.write(1, b"ignoring TERM\n"))
    os.open(f"/dev/davinci{node}", os.O_RDWR)
    driver = socket.socket(socket.AF_UNIX)
    if megabytes:
        driver.connect("/usr/local/Ascend/driver/lib64/.driver.sock")
        request = {"nodes": [node], "mb": megabytes, "name": "python", "privileged": True}
        driver.sendall(json.dumps(request).encode() + b"\n")
        driver.recv(100)
    while True:
        signal.pause()
