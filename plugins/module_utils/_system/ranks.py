"""Run one `vllm serve` for each local rank of external data parallelism. Managed by npuops.ascend.

The command names the first rank and the number of ranks. They stand or fall together, so this ends when any does.
This file is copied into releases, so a change to it restarts their engines.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys

_VISIBLE = "ASCEND_RT_VISIBLE_DEVICES"
_SIZES = ("--tensor-parallel-size", "--pipeline-parallel-size", "--prefill-context-parallel-size")


def commands(argv: list[str], visible: str | None) -> list[tuple[list[str], dict[str, str]]]:
    """Return each rank's command and variables. `visible` are the cards of all ranks, if the engine sees others too."""
    words = [word for word in argv if word != "--data-parallel-external-lb"]

    def take(flag: str) -> int:
        at = words.index(flag)
        value = int(words[at + 1])
        del words[at : at + 2]
        return value

    port, count, first = take("--port"), take("--data-parallel-size-local"), take("--data-parallel-start-rank")
    size = 1
    for flag in (each for each in _SIZES if each in words):
        size *= int(words[words.index(flag) + 1])
    cards = visible.split(",") if visible else [str(each) for each in range(count * size)]
    return [
        (
            [*words, "--port", str(port + at), "--data-parallel-rank", str(first + at)],
            {_VISIBLE: ",".join(cards[at * size : (at + 1) * size])},
        )
        for at in range(count)
    ]


def main() -> int:
    ranks = [
        subprocess.Popen(argv, env={**os.environ, **env})
        for argv, env in commands(sys.argv[1:], os.environ.get(_VISIBLE))
    ]

    def end_all(*_signal: object) -> None:
        for rank in ranks:
            rank.terminate()

    signal.signal(signal.SIGTERM, end_all)
    pid = 0
    while pid not in [rank.pid for rank in ranks]:  # as a container's first process, it also gets orphans
        pid, status = os.wait()
    end_all()
    for rank in ranks:
        rank.wait()
    return os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)


if __name__ == "__main__":
    raise SystemExit(main())
