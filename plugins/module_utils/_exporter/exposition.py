"""Write metrics in Prometheus's text format."""

from __future__ import annotations

import re
from typing import Mapping, Sequence


def metric(
    name: str, meaning: str, samples: Sequence[tuple[Mapping[str, object], float | None]], kind: str = "gauge"
) -> str:
    lines = [f"# HELP {name} {meaning}", f"# TYPE {name} {kind}"]
    for labels, value in samples:
        escaped = {key: re.sub(r'[\\"]', r"\\\g<0>", str(each)).replace("\n", "\\n") for key, each in labels.items()}
        pairs = ",".join(f'{key}="{each}"' for key, each in escaped.items())
        if value is not None:
            lines.append(f"{name}{{{pairs}}} {value}" if pairs else f"{name} {value}")
    return "\n".join(lines) + "\n"
