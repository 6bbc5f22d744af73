"""How the supervisors of a cluster know of each other: each tells its state to any peer that connects.

Nothing can be sent to a heartbeat, so it gives nobody a way to change a host.
"""

from __future__ import annotations

import contextlib
import json
import socket
import socketserver
import threading
from typing import TYPE_CHECKING, Callable

from ..._contract.errors import AscendError

if TYPE_CHECKING:
    from ..._contract.clusters import HeadState, WorkerState
    from ..._contract.json_types import Json
    from ..._contract.records import Cluster
    from ..._contract.rollouts import PeerState

SILENCE_SECONDS = 15  # after which a node is taken for gone
POLL_SECONDS = 0.3
_MAX_BYTES = 2**18


class Heartbeat:
    def __init__(self, cluster: Cluster, read_state: Callable[[], HeadState | WorkerState | PeerState]) -> None:
        self.addresses, self.port = self.place_of(cluster)
        self._own = self.addresses[cluster["rank"]]
        peers = self.addresses

        class Handler(socketserver.BaseRequestHandler):
            def handle(self) -> None:
                if self.client_address[0] in peers:
                    with contextlib.suppress(OSError):
                        self.request.sendall(json.dumps(read_state()).encode())

        class Server(socketserver.ThreadingTCPServer):
            allow_reuse_address = daemon_threads = True
            request_queue_size = 128

        try:
            self._server = Server(("", self.port), Handler)
        except OSError as error:
            raise AscendError(
                f"The cluster's port {self.port} cannot be opened: {error.strerror}.", "port_in_use"
            ) from None
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    @staticmethod
    def place_of(cluster: Cluster) -> tuple[list[str], int]:
        return [node["address"] for node in cluster["nodes"]], cluster["ports"][0]

    def ask(self, rank: int) -> Json:
        """Return the state of that node, or None if it does not answer."""
        try:
            with socket.create_connection(
                (self.addresses[rank], self.port), 2, (self._own, 0)
            ) as connection, connection.makefile("rb") as reply:
                return json.loads(reply.read(_MAX_BYTES))
        except (OSError, ValueError):
            return None

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
