"""What the gateway costs a stream, and what its routing gains with two real engines."""

from __future__ import annotations

import collections
import concurrent.futures
import contextlib
import http.client
import json
import random
import re
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass

from . import images, real_vllm
from .hosts import eventually
from .load import KEY, steady_load
from .machine import ROOT
from .playbooks import Playbooks
from .probing import Watched

STREAMS = 200
GATEWAY_PORT, _ROUTER_PORT, _ENGINE_PORTS = 8080, 8090, (8000, 8001)
_REAL_NAME = real_vllm.CHAT_MODEL.rpartition("/")[2]
_CONVERSATIONS, _TURNS, _AT_ONCE, _SEEDS = 12, 4, 4, 2
_WORDS = ("river", "stone", "market", "winter", "garden", "letter", "window", "horse", "bread", "forest", "paper")
_Messages = list[dict[str, str]]


@dataclass(frozen=True)
class Routing:
    """The worst of the seeds, and the mean time to the first token from the second turn on."""

    hits: float
    largest_share: float
    first_token: float


def _stream(address: str, port: int, model: str, messages: _Messages) -> tuple[float, str]:
    """Return the seconds to the first chunk, and the answer."""
    body = {"model": model, "messages": messages, "stream": True, "max_tokens": 8, "temperature": 0}
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {KEY}"}
    began = time.monotonic()
    with contextlib.closing(http.client.HTTPConnection(address, port, timeout=300)) as connection:
        connection.request("POST", "/v1/chat/completions", json.dumps(body), headers)
        response = connection.getresponse()
        assert response.status == 200, response.read()
        first = response.readline()
        seconds = time.monotonic() - began
        chunks = [json.loads(line[6:]) for line in (first, *response) if line.startswith(b"data: {")]
    return seconds, "".join(each["choices"][0]["delta"].get("content") or "" for each in chunks)


def first_token(host: Watched, port: int) -> float:
    """Return the median, in ms, of 200 streams that start while 200 others are open."""
    question = [{"role": "user", "content": "Repeat: " + "word " * 20}]  # the stand-in takes 5 s for it

    def later(number: int) -> float:
        time.sleep(max(0, began + number * 5 / STREAMS - time.monotonic()))
        return _stream(host.address, port, "Qwen3-8B", question)[0]

    began = time.monotonic()
    with concurrent.futures.ThreadPoolExecutor(2 * STREAMS) as pool:
        return 1000 * statistics.median(list(pool.map(later, range(2 * STREAMS)))[STREAMS:])


def real_replicas() -> dict[str, object]:
    return {
        "model": real_vllm.CHAT_MODEL,
        "image": images.REAL_IMAGE,
        "mounts": f"{images.REAL_PACKAGES}:ro",
        "mode": "eager",
        "context": 2048,
        "args": {"block-size": 32, "dtype": "float32"},  # most CPUs are slow in 16 bits
        "replicas": 2,
    }


def _counters(host: Watched) -> collections.Counter[tuple[str, int]]:
    found: collections.Counter[tuple[str, int]] = collections.Counter()
    for port in _ENGINE_PORTS:
        for name, value in re.findall(r"^vllm:(\w+)_total\{.*\} (\S+)$", host.http("/metrics", port=port)[1], re.M):
            found[name, port] += int(float(value))
    return found


def _converse(address: str, port: int, seed: str) -> list[float]:
    """Hold a conversation whose system prompt of about 1,000 tokens no other has."""
    words = random.Random(seed)
    messages, waits = [{"role": "system", "content": " ".join(words.choices(_WORDS, k=1000))}], []
    for _turn in range(_TURNS):
        messages.append({"role": "user", "content": f"Write about the {' and the '.join(words.choices(_WORDS, k=4))}."})
        seconds, answer = _stream(address, port, _REAL_NAME, messages)
        messages.append({"role": "assistant", "content": answer})
        waits.append(seconds)
    return waits[1:]


def routing(host: Watched, port: int) -> Routing:
    hits, shares, waits = [], [], []
    for seed in range(_SEEDS):
        before, seeds = _counters(host), [f"{port}-{seed}-{number}" for number in range(_CONVERSATIONS)]
        with concurrent.futures.ThreadPoolExecutor(_AT_ONCE) as pool:
            waits += [each for some in pool.map(lambda s: _converse(host.address, port, s), seeds) for each in some]
        added = _counters(host) - before
        found, asked, served = (
            [added[name, each] for each in _ENGINE_PORTS]
            for name in ("prefix_cache_hits", "prefix_cache_queries", "request_success")
        )
        hits.append(100 * sum(found) / sum(asked))
        shares.append(100 * max(served) / sum(served))
    return Routing(min(hits), max(shares), statistics.mean(waits))


@contextlib.contextmanager
def vllm_router(host: Watched) -> Iterator[int]:
    """Run the alternative to nginx in front of the same engines, and yield its port. A split has left it there."""
    host.write({"/root/router.py": (ROOT / "roles/vllm_service/files/npuops_router.py").read_text()})
    host.write({"/root/keys.json": '{"keys": []}'})
    variables = f"NPUOPS_KEYS_FILE=/root/keys.json PYTHONPATH={host.run('ls -d /var/lib/npuops/routers/*')}"
    workers = " ".join(f"http://127.0.0.1:{each}" for each in _ENGINE_PORTS)
    options = f"--host {host.address} --port {_ROUTER_PORT} --policy cache_aware --worker-urls {workers}"
    host.job("router", f"env {variables} python3 /root/router.py {options}", "root")
    try:
        eventually(lambda: host.succeeds(f"curl -sf {host.address}:{_ROUTER_PORT}/health"), 60, "vllm-router")
        yield _ROUTER_PORT
    finally:
        host.run("systemctl stop job-router")


def lost_in_updates(play: Playbooks, host: Watched) -> tuple[int, int]:
    """Return the requests that real engines lost, and all, in a failed and a good update of each way."""
    real, wrong = real_replicas(), [{"prompt": "What is the capital of Italy?", "expect": "Oslo", "max_tokens": 8}]
    moved = {"port": 9000, "served_name": "chat", "api_key": "sk-engines-0123456789"}
    with steady_load({"atlas1": host}, _REAL_NAME, clients=2, max_tokens=4) as first:
        play.fails("deploy", **{**real, "context": 1024}, verify_prompts=wrong)
        play.ok("deploy", **real, **moved)
    alone = {**real, **moved, "replicas": 1, "update": "side_by_side"}
    with steady_load({"atlas1": host}, "chat", clients=2, max_tokens=4) as second:
        play.ok("deploy", **alone)
        play.fails("deploy", **{**alone, "context": 1024}, verify_prompts=wrong)
        play.ok("deploy", **{**alone, "port": 9200, "served_name": "talk", "api_key": "sk-rotated-0123456789"})
    lost = [text for _replica, text in first + second if "Error(" in text or not text]
    print(*lost[:5], sep="\n")
    return len(lost), len(first + second)
