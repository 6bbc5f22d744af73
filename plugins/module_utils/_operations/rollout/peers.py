"""The hosts of a rollout that spans several. The first decides for all, once the others are ready.

Each only tells its state, as the nodes of a cluster do, so nothing can be sent to change a host.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable

from ..._contract.errors import AscendError
from ..._supervisor.cluster.heartbeat import POLL_SECONDS, Heartbeat
from ..._system.clock import Clock

if TYPE_CHECKING:
    from ..._contract.records import Cluster
    from ..._contract.rollouts import PeerState, Rollout

    OpenHeartbeat = Callable[[Cluster, Callable[[], PeerState]], Heartbeat]

_SECONDS_TO_GIVE_UP = 120  # until the head gives a silent host up
_SECONDS_TO_RETURN = 900  # for a host that reboots to hear the decision


class Peers:
    """Without other hosts, every step returns at once."""

    def __init__(self, rollout: Rollout, clock: Clock, open_heartbeat: OpenHeartbeat) -> None:
        self._rollout, self._clock = rollout, clock
        self._reached: list[str] = []
        self._trouble = ""
        group = rollout.get("peers")
        self.is_head = not group or not group["rank"]
        self._names = [node["name"] for node in group["nodes"]] if group else []
        ranks = range(1, len(self._names)) if self.is_head else [0]
        self._heard_at = dict.fromkeys(ranks, clock.now())
        self._heartbeat = open_heartbeat(group, self._state) if group else None
        self.own_name = self._names[group["rank"]] if group else None

    def _state(self) -> PeerState:
        rollout = self._rollout
        return {
            "trial": rollout["trial"],
            "phase": rollout["phase"],
            "reached": self._reached,
            "failure": rollout["failure"],
            "trouble": self._trouble,
        }

    def reach(self, step: str) -> None:
        self._reached = [*self._reached, step]

    def _ask(self) -> dict[int, PeerState | None]:
        states = {rank: self._heartbeat.ask(rank) if self._heartbeat else None for rank in self._heard_at}
        heard = {rank: state for rank, state in states.items() if state and state["trial"] == self._rollout["trial"]}
        self._heard_at.update(dict.fromkeys(heard, self._clock.now()))
        return {rank: heard.get(rank) for rank in states}

    def _is_silent(self, rank: int, seconds: float) -> bool:
        return self._clock.now() - self._heard_at[rank] > seconds

    def check(self) -> dict[int, PeerState | None]:
        """Raise the failure of any other host, and else return their states."""
        states, limit = self._ask(), _SECONDS_TO_GIVE_UP if self.is_head else _SECONDS_TO_RETURN
        for rank, state in states.items():
            if state and state["phase"] == "undoing":
                raise AscendError(
                    state["failure"] if self.is_head else f"The head, {self._names[0]}, has undone the change."
                )
            if self._is_silent(rank, limit):
                raise AscendError(f"Node {self._names[rank]} has not answered for {limit} s.")
        return states

    def wait_for(self, condition: Callable[[PeerState], bool]) -> None:
        while not all(state and condition(state) for state in self.check().values()):
            self._clock.sleep(POLL_SECONDS)

    def part(self, trouble: str) -> list[str]:
        """Stay until the others have no more need of this host. The head returns what is wrong on them."""
        self._trouble = trouble
        self.reach("done")
        limit = _SECONDS_TO_RETURN if self._rollout["phase"] == "finishing" else 10
        found: dict[int, str] = {}
        while len(found) < len(self._heard_at):
            for rank, state in self._ask().items():
                if self.is_head and state and "done" in state["reached"]:
                    found[rank] = state["trouble"]
                elif self._is_silent(rank, limit if self.is_head else 2):
                    found.setdefault(
                        rank, "it no longer answers. Deploy again once it is back." if self.is_head else ""
                    )
            self._clock.sleep(POLL_SECONDS)
        if self._heartbeat:
            self._heartbeat.close()
        return [f"Node {self._names[rank]}: {text}" for rank, text in found.items() if text]
