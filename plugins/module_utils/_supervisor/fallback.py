"""Start and prove a release. One with speed settings does without them, and then without graphs, before it fails."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from .._contract.errors import AscendError
from .._store.secret_files import TRIAL_ENV
from .._system.text import shorten
from .launcher import Launcher

if TYPE_CHECKING:
    from .._contract.checks import Answers
    from .._contract.records import Record


def start_and_prove(launcher: Launcher, record: Record) -> tuple[Record, Answers]:
    """Return the record with the modes that are left, and the answers."""
    while True:
        try:
            started = launcher.start(record, record["limits"]["stop_timeout"], TRIAL_ENV, "speed" not in record)
            return started, launcher.prove(started)
        except AscendError as error:
            if "speed" not in record or len(record["modes"]) < 2 or error.cause == "blocked":
                raise
            diagnosis = launcher.running.log.diagnosis()
            why = diagnosis.line or shorten(str(error).partition("\n")[0], 300)
            record = _next(record, " ".join(diagnosis.evidence) or str(error), why)
            launcher.announce(f"{_describe(record)}\n{error}")
            changes = (
                "graph mode -> eager mode"
                if record["eager_because"]
                else f"without {record['speed']['lacks'][record['modes'][0]]}"
            )
            launcher.note_fallback(record, changes, str(error))
            launcher.stop()


def _next(record: Record, evidence: str, why: str) -> Record:
    """Drop only the settings that the first failure points to, if it does, and otherwise all."""
    speed, modes = record["speed"], record["modes"][1:]
    suspects = {} if speed["dropped_because"] else speed["suspects"]
    partial = [mode for mode, pattern in suspects.items() if re.search(pattern, evidence, re.IGNORECASE)]
    modes = partial[:1] + [mode for mode in modes if mode not in speed["suspects"]]
    return {
        **record,
        "modes": modes,
        "speed": {**speed, "dropped_because": speed["dropped_because"] or why},
        "eager_because": why if record["modes"][0] == "graph" else None,
    }


def _describe(record: Record) -> str:
    if record["eager_because"]:
        return "THE START FAILED WITHOUT THE SPEED SETTINGS TOO; trying eager mode, which is slower."
    return f"THE TUNED START FAILED; trying without {record['speed']['lacks'][record['modes'][0]]}."
