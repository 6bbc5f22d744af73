"""Read API keys. No message may show them."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ...module_utils._contract.errors import AscendError
from . import values
from .shell import unknown

if TYPE_CHECKING:
    from ...module_utils._contract.json_types import Json

MIN_KEY_LENGTH = 8


def asks_for_removal(value: Json) -> bool:
    """Return whether a key's variable has the word that removes the key. No unset variable gives that word."""
    return isinstance(value, str) and value.strip().lower() == "remove"


def read_keys(name: str, value: Json) -> list[str]:
    if asks_for_removal(value):
        return []
    keys = values.items(name, value) if not isinstance(value, str) or value.startswith(('["', "['")) else [value]
    for key in keys:
        if not isinstance(key, str):
            raise AscendError(f"{name} was read as a number, which can change it. Put it in quotes.", "bad_input")
        unknown.require_real_key(name, key.strip())
        if not re.fullmatch(rf"[!-~]{{{MIN_KEY_LENGTH},}}", key.strip()):
            advice = f"{MIN_KEY_LENGTH} or more ASCII characters and no space. `openssl rand -hex 24` makes one."
            raise AscendError(f"{name} must have {advice}", "bad_input")
    return [key.strip() for key in keys]
