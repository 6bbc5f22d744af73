"""How long the playbooks take, as ratios to a playbook of one ping on the same host, all in one run."""

from __future__ import annotations

import argparse
import statistics
from collections.abc import Callable

from . import hosts, machine
from .machine import STATE, LabError, step
from .playbooks import Playbooks

ROUNDS = 5
_PING = "- {hosts: vllm, gather_facts: false, tasks: [{ansible.builtin.ping: }]}\n"


def _medians(measures: dict[str, Callable[[], float]]) -> dict[str, float]:
    """The measures take turns, so that a slow minute of the machine hits all of them."""
    rounds = [{name: measure() for name, measure in measures.items()} for _round in range(ROUNDS)]
    return {name: statistics.median(each[name] for each in rounds) for name in measures}


def _unchanged(play: Playbooks, **variables: object) -> float:
    run = play.ok("deploy", **variables)
    if run.changed:
        raise LabError(f"A repeated deploy changed something:\n{run.output}")
    return run.seconds


def bench(_options: argparse.Namespace) -> None:
    ping, inventory = STATE / "ping.yml", STATE / "bench-hosts"
    ping.write_text(_PING)
    inventory.write_text(hosts.inventory(hosts.boot("bench", [hosts.Spec("atlas1")]), {"vllm_model": "Qwen3-8B"}))
    play = Playbooks(inventory)

    def first_deploy() -> float:
        play.ok("remove")
        return play.ok("deploy").seconds

    try:
        with step(f"measuring, {ROUNDS} rounds"):
            play.ok(ping)
            seconds = _medians(
                {
                    "ping": lambda: play.ok(ping).seconds,
                    "first deploy": first_deploy,
                    "no-change run": lambda: _unchanged(play),
                    "refusal": lambda: play.fails("deploy", devices="0-2").seconds,
                }
            )
    finally:
        hosts.remove(machine.engine(), "bench")
    limits = {"no-change run": 4.0, "first deploy": 7.0, "refusal": 2.5}
    print(f"\nMedians of {ROUNDS}, over SSH, with the stand-in engine. One ping takes {seconds['ping']:.2f} s.")
    ratios = {name: seconds[name] / seconds["ping"] for name in limits}
    for name, limit in limits.items():
        verdict = "ok" if ratios[name] <= limit else "TOO SLOW"
        print(f"  {name:<16}{seconds[name]:6.2f} s {ratios[name]:6.2f} x ping   at most {limit:g}: {verdict}")
    if any(ratios[name] > limit for name, limit in limits.items()):
        raise LabError("A ratio is over its limit.")
