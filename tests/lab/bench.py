"""How long the playbooks take, as ratios to a playbook of one ping on the same hosts, all in one run."""

from __future__ import annotations

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from . import bench_gateway, bench_reading, hosts, machine, real_vllm
from .load import KEY
from .machine import STATE, LabError, step
from .playbooks import Playbooks
from .probing import Watched

ROUNDS = 5
FLEET = 10
_PING = STATE / "ping.yml"
Row = tuple[str, float, str, float | None]  # what, its figure, the unit, and the limit


def medians(measures: dict[str, Callable[[], float]]) -> dict[str, float]:
    """The measures take turns, so that a slow minute of the machine hits all of them."""
    rounds = [{name: measure() for name, measure in measures.items()} for _round in range(ROUNDS)]
    return {name: statistics.median(each[name] for each in rounds) for name in measures}


def _unchanged(play: Playbooks, *options: str, **variables: object) -> float:
    run = play.ok("deploy", *options, **variables)
    if run.changed:
        raise LabError(f"A repeated deploy changed something:\n{run.output}")
    return run.seconds


def _delay(play: Playbooks, host: Watched, shown: str, logged: str, fault: str) -> float:
    """From the engine's own last word to the line on the operator's screen."""
    host.reset()
    process = play.start("deploy", env={"LAB_FAULT": fault, "LAB_SECONDS_PER_SHARD": 0.5})
    assert process.stdout
    next(line for line in process.stdout if shown in line)
    seen = time.time()
    play.finish(process)
    return seen - float(host.journal().rpartition(logged)[2].split()[0])


def _one_host(one: Playbooks, other: Playbooks, host: Watched) -> tuple[float, list[Row]]:
    eight = [{"name": f"s{number}"} for number in range(8)]
    other.ok("deploy", services=eight)

    def first_deploy() -> float:
        host.reset()
        return one.ok("deploy").seconds

    seconds = medians(
        {
            "ping": lambda: one.ok(_PING).seconds,
            "first": first_deploy,
            "unchanged": lambda: _unchanged(one),
            "eight": lambda: _unchanged(other, services=eight),
            "refusal": lambda: one.fails("deploy", devices="0-2").seconds,
            "ready": lambda: _delay(one, host, "is answering", "ready at ", ""),
            "crash": lambda: _delay(one, host, "The log's last lines", "exiting at ", "crash"),
        }
    )
    other.ok("remove", services=eight)
    return seconds["ping"], [
        ("no-change run", seconds["unchanged"] / seconds["ping"], "x ping", 3.5),
        ("first deploy", seconds["first"] / seconds["ping"], "x ping", 6),
        ("refusal", seconds["refusal"] / seconds["ping"], "x ping", 2.5),
        ("no-change run, 8 services", seconds["eight"] / seconds["unchanged"], "x one", 1.5),
        ("readiness reported after", seconds["ready"], "s", 2),
        ("crash reported after", seconds["crash"], "s", 2),
    ]


def _replicas(one: Playbooks, other: Playbooks) -> list[Row]:
    one.ok("deploy")
    other.ok("deploy", replicas=8)
    seconds = medians({"one": lambda: _unchanged(one), "eight": lambda: _unchanged(other, replicas=8)})
    other.ok("remove", replicas=8)
    return [("no-change run, 8 replicas", seconds["eight"] / seconds["one"], "x one", 1.5)]


def _gateway(host: Watched) -> list[Row]:
    play = _playbooks(
        "gateway", [host], f"vllm_listen=0.0.0.0\n[vllm_gateway]\n{host.name}\n[all:vars]\nvllm_gateway_api_key={KEY}\n"
    )
    play.ok("deploy", split="auto")  # for its vllm-router
    play.ok("deploy")
    first = medians(
        {
            "direct": lambda: bench_gateway.first_token(host, 8000),
            "gateway": lambda: bench_gateway.first_token(host, bench_gateway.GATEWAY_PORT),
        }
    )
    play.ok("deploy", **bench_gateway.real_replicas())
    ours = bench_gateway.routing(host, bench_gateway.GATEWAY_PORT)
    with bench_gateway.vllm_router(host) as port:
        theirs = bench_gateway.routing(host, port)
    lost, sent = bench_gateway.lost_in_updates(play, host)
    return [
        (f"first token, {bench_gateway.STREAMS} streams, direct", first["direct"], "ms", None),
        ("  added by the gateway", first["gateway"] - first["direct"], "ms", None),
        ("real vLLM: prefix cache misses", 100 - ours.hits, "%", 30),
        ("  the busier replica's share", ours.largest_share, "%", 200 / 3),
        ("  first token, later turns", ours.first_token, "s", None),
        ("with vllm-router: misses", 100 - theirs.hits, "%", None),
        ("  the busier replica's share", theirs.largest_share, "%", None),
        ("  first token, later turns", theirs.first_token, "s", None),
        (f"real vLLM's updates: of {sent}, lost", lost, "", 0),
    ]


def _fleet(everyone: Playbooks) -> list[Row]:
    everyone.ok("deploy")
    seconds = medians({"ping": lambda: everyone.ok(_PING).seconds, "unchanged": lambda: _unchanged(everyone)})
    return [(f"no-change run, {FLEET} hosts", seconds["unchanged"] / seconds["ping"], "x ping", 4)]


def _reading(ping: float) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        found = medians(bench_reading.measures(Path(scratch)))
    return [
        ("reading 200 shards", found["200 shards"] / ping, "x ping", 0.5),
        ("  its peak memory", found["megabytes"], "MB", 200),
        ("  against 20 shards", found["200 shards"] / found["20 shards"], "x", 10),
        ("searching 10 times the folders", found["10,000 folders"] / found["1,000 folders"], "x", 10),
    ]


def _playbooks(name: str, members: Sequence[hosts.Host], more: str = "") -> Playbooks:
    (STATE / f"bench-{name}").write_text(hosts.inventory(list(members), {"vllm_model": "Qwen3-8B"}) + more)
    play = Playbooks(STATE / f"bench-{name}")
    play.ok(_PING)
    return play


def _speed_of_runs() -> list[Row]:
    fleet = hosts.boot("bench", [hosts.Spec(f"atlas{number}") for number in range(FLEET)])
    one, other = _playbooks("one", fleet[:1]), _playbooks("other", fleet[1:2])
    with step(f"measuring the playbooks, {ROUNDS} rounds"):
        ping, rows = _one_host(one, other, Watched(fleet[0].container))
        rows += _replicas(one, other) + _reading(ping) + _fleet(_playbooks("all", fleet))
    return [("one ping", ping, "s", None), *rows]


def _speed_of_the_gateway() -> list[Row]:
    (host,) = hosts.boot("bench", [hosts.Spec("atlas1", real_models=(real_vllm.CHAT_MODEL,))])
    with step("measuring the gateway"):
        return _gateway(Watched(host.container))


PARTS = {"playbooks": _speed_of_runs, "gateway": _speed_of_the_gateway}


def bench(options: argparse.Namespace) -> None:
    _PING.write_text("- {hosts: vllm, gather_facts: false, tasks: [{ansible.builtin.ping: }]}\n")
    try:
        rows = [row for name, measure in PARTS.items() if options.part in (None, name) for row in measure()]
    finally:
        hosts.remove(machine.engine(), "bench")
    print(f"\nTimes are medians of {ROUNDS}. The engine is the stand-in, unless a row says otherwise.")
    for name, figure, unit, limit in rows:
        verdict = "" if limit is None else f"at most {limit:.3g}: {'ok' if figure <= limit else 'TOO MUCH'}"
        print(f"  {name:<38}{figure:7.2f} {unit:<8}{verdict}")
    if any(limit is not None and figure > limit for _name, figure, _unit, limit in rows):
        raise LabError("A figure is over its limit.")
