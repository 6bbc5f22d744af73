"""Chip families: how npu-smi names them, and how much memory an idle one shows."""

from __future__ import annotations

import re
from dataclasses import dataclass

UNSUPPORTED = "unsupported"


@dataclass(frozen=True)
class Family:
    name: str
    chip_pattern: str
    form_factor: str
    idle_limit_mb: int  # the most seen on an idle chip, plus about 15%
    needs_column: str = ""


FAMILIES = (
    # A bare 910B is a first-generation chip.
    Family("a2", r"910B\d|A2G3", "a2", 4096),
    # So is a bare Ascend910, unless the table numbers its dies.
    Family("a3", r"^(Ascend)?910$", "a3", 3700, needs_column="Phy-ID"),
    Family("a3", r"910_93\d\d", "a3", 3700),
    Family("310p", r"310P", "300i-duo", 2300),
    Family("950", r"^(Ascend)?950", "950", 6800),
)
OTHER = Family(UNSUPPORTED, "", UNSUPPORTED, 1024)


def family_of(chip_name: str, header: str) -> Family:
    name = chip_name.replace(" ", "")
    for family in FAMILIES:
        if re.search(family.chip_pattern, name, re.IGNORECASE) and family.needs_column in header:
            return family
    return OTHER


def idle_limit_mb(family_name: str) -> int:
    return next((each for each in FAMILIES if each.name == family_name), OTHER).idle_limit_mb
