"""Ranks on several hosts: the head is ready only once all have joined it, as in vLLM."""

from __future__ import annotations

import argparse
import json
import os
import socket
import time
from typing import Any

from .hardware import Refused


def join(args: argparse.Namespace) -> list[Any]:
    """Returns what must stay open. Like a real collective, it does not notice that a peer has gone."""
    if args.nnodes > 1:
        head, rank, count = (args.master_addr, args.master_port), args.node_rank, args.nnodes
    elif args.data_parallel_rank is not None:
        head = (args.data_parallel_address, args.data_parallel_rpc_port)
        rank, count = args.data_parallel_rank, args.data_parallel_size
    elif args.data_parallel_address:
        local = args.data_parallel_size_local
        head = (args.data_parallel_address, args.data_parallel_rpc_port)
        rank, count = (args.data_parallel_start_rank or 0) // local, args.data_parallel_size // local
    else:
        return []
    try:
        socket.create_server((os.environ["HCCL_IF_IP"], 0)).close()
        socket.if_nametoindex(os.environ["GLOO_SOCKET_IFNAME"])
    except (KeyError, OSError):
        raise Refused("RuntimeError: Gloo connectFullMesh failed: Unable to find address for the interface") from None
    if bool(rank and args.data_parallel_rank is None) != bool(args.headless):
        raise Refused("RuntimeError: Remote engine must use --headless unless in external or hybrid dp lb mode")
    shape = [args.tensor_parallel_size, args.pipeline_parallel_size, args.data_parallel_size, args.enforce_eager]
    return [_report(head, rank, shape)] if rank else _gather(head, count, shape)


def _report(head: tuple[str, int], rank: int, shape: list[Any]) -> socket.socket:
    while True:
        try:
            connection = socket.create_connection(head)
        except OSError:
            time.sleep(0.1)
        else:
            connection.sendall(json.dumps([rank, shape]).encode() + b"\n")
            return connection


def _gather(head: tuple[str, int], count: int, shape: list[Any]) -> list[Any]:
    server = socket.create_server(head)
    joined: dict[int, socket.socket] = {}
    while len(joined) < count - 1:
        connection = server.accept()[0]
        rank, theirs = json.loads(connection.makefile().readline())
        if theirs != shape or rank in joined or not 0 < rank < count:
            raise Refused(f"RuntimeError: Configuration mismatch detected for engine {rank}.")
        joined[rank] = connection
    return [server, *joined.values()]
