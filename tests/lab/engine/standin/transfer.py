"""The exchange between a prefiller and a decoder. The decoder connects to the prefiller's port, but nothing moves."""

import argparse
import os
import socket
from typing import Any

from .hardware import Refused


def _port(args: argparse.Namespace) -> int:
    return int(args.kv_transfer_config["kv_port"]) + (args.data_parallel_rank or 0) * args.tensor_parallel_size


def listen(args: argparse.Namespace) -> socket.socket | None:
    if not args.kv_transfer_config:
        return None
    try:
        return socket.create_server(("", _port(args)), backlog=4096)
    except OSError:
        raise Refused(f"zmq.error.ZMQError: Address already in use (addr='tcp://*:{_port(args)}')") from None


def offer(args: argparse.Namespace, asked: dict[str, Any]) -> dict[str, Any] | None:
    if not asked.get("do_remote_decode") or args.kv_transfer_config.get("kv_role") != "kv_producer":
        return None
    host = os.environ.get("VLLM_HOST_IP", "127.0.0.1")
    return {"do_remote_prefill": True, "remote_host": host, "remote_port": _port(args)}


def pulls(args: argparse.Namespace, offered: dict[str, Any]) -> bool:
    if not offered.get("do_remote_prefill") or args.kv_transfer_config.get("kv_role") != "kv_consumer":
        return False
    with socket.socket() as connection:
        return connection.connect_ex((offered["remote_host"], offered["remote_port"])) == 0
