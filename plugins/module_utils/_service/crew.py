"""The workers of a cluster, as its head leads them. follower.py is their side.

Each start of the engine is a call with an id of its own. Workers first say that they are ready for it, and start when
the head says go. Only the head proves and commits, so the nodes change and roll back as one.
"""

from __future__ import annotations

import threading
import time
import uuid
from typing import Any

from .beacon import SILENCE_SECONDS, Beacon
from .store import Record, Service

POLL_SECONDS = 0.3


class Crew:
    def __init__(self, service: Service, cluster: dict[str, Any]) -> None:
        self._service, self._nodes = service, cluster["nodes"]
        self._call: dict[str, Any] = {}
        self._heard: dict[int, tuple[float, dict[str, Any]]] = dict.fromkeys(range(1, len(self._nodes)), (0.0, {}))
        self._closed = threading.Event()
        self._beacon = Beacon(cluster, self._state)
        for rank in self._heard:
            threading.Thread(target=self._listen, args=(rank,), daemon=True).start()

    @property
    def head(self) -> str:
        return self._nodes[0]["name"]

    def leads(self, cluster: dict[str, Any] | None) -> bool:
        return cluster is not None and Beacon.place_of(cluster) == (self._beacon.addresses, self._beacon.port)

    def close(self) -> None:
        self._closed.set()
        self._beacon.close()

    def _state(self) -> dict[str, Any]:
        service = self._service
        # In this order, since a trial is committed before it ends.
        trial, outcome, proven = service.read_state("trial"), service.read_state("outcome"), service.proven()
        return {
            "call": self._call,
            "serving": service.status().get("phase") in ("serving", "stalled"),
            "on_trial": trial.get("id"),
            "ended_trial": outcome.get("trial"),
            "proven_trial": proven and proven.get("trial"),
            "proven": _releases(proven),
            "previous": _releases(service.previous()),
        }

    def _listen(self, rank: int) -> None:
        while not self._closed.is_set():
            state = self._beacon.ask(rank)
            if state is not None:
                self._heard[rank] = (time.monotonic(), state)
            self._closed.wait(POLL_SECONDS)

    def call(self, record: Record, mode: str, on_trial: bool) -> None:
        trial = record["trial"] if on_trial else None
        self._call = {"id": uuid.uuid4().hex, "releases": _releases(record), "mode": mode, "trial": trial, "go": False}

    def go(self) -> None:
        self._call = {**self._call, "go": True}

    def dismiss(self) -> None:
        self._call = {}

    def _silence(self, rank: int) -> str | None:
        if time.monotonic() - self._heard[rank][0] > SILENCE_SECONDS or not self._heard[rank][1]:
            return f"it does not answer at {self._beacon.addresses[rank]} port {self._beacon.port}"
        return None

    def _answers(self) -> dict[int, dict[str, Any]]:
        """To the present call."""
        return {
            rank: state if state.get("call") == self._call.get("id") else {}
            for rank, (_at, state) in self._heard.items()
        }

    def obstacle(self) -> str | None:
        for rank, answer in self._answers().items():
            why = self._silence(rank) or (
                None if answer.get("ready") else answer.get("obstacle", "it is getting ready")
            )
            if why:
                return f"Node {self._nodes[rank]['name']}: {why.rstrip('.')}."
        return None

    def fault(self) -> str | None:
        """What ends a running call."""
        for rank, answer in self._answers().items() if self._call.get("go") else ():
            why = answer.get("failure") or self._silence(rank) or (None if answer else "it was restarted")
            if why:
                return f"Node {self._nodes[rank]['name']}: {why.rstrip('.')}"
        return None

    def graph_failure(self) -> str | None:
        return next(filter(None, (answer.get("graph_failure") for answer in self._answers().values())), None)

    def quiet_for(self) -> float:
        """Seconds since any worker last made progress."""
        return min(answer.get("quiet_for", float("inf")) for answer in self._answers().values())


def _releases(record: Record | None) -> dict[str, str]:
    """Each node's release, by its address."""
    return {node["address"]: node["release"] for node in (record or {}).get("cluster", {}).get("nodes", [])}
