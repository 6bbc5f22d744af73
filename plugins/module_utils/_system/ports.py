"""The TCP ports that something listens on."""

from __future__ import annotations

import socket

from .files import read_text

_ESTABLISHED, _LISTEN = "01", "0A"


def _ports(state: str) -> set[int]:
    rows = (line.split() for table in ("tcp", "tcp6") for line in read_text(f"/proc/net/{table}").splitlines()[1:])
    return {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == state}


def listening_ports() -> list[int]:
    return sorted(_ports(_LISTEN))


def has_connections(port: int) -> bool:
    """Return whether any client is connected to that port."""
    return port in _ports(_ESTABLISHED)


def is_listening(address: str, port: int) -> bool:
    try:
        socket.create_connection((address, port), 2).close()
    except OSError:
        return False
    return True
