"""Patterns and escapes for nginx's configuration. Users' text reaches it only through the escapes here."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ....module_utils._contract.json_types import JsonObject

# PCRE gives up after ten million steps. So a string is passed from quote to quote, and escape by escape only from a
# quote that follows two backslashes.
_STRING = r"\x22(?:[^\x22]*+(?<=[^\x5c]\x5c)\x22)*+(?>[^\x22]*+(?<!\x5c)\x22|(?:[^\x22\x5c]++|\x5c.)*+\x22)"
# Group 2 steps over a nested value, whatever is in it.
_NESTED = rf"(?(DEFINE)([{{\[](?:[^\x22{{}}\[\]]++|{_STRING}|(?2))*+[}}\]]))"


def _up_to(key: str) -> str:
    """Return a pattern for a JSON object from its start to the value of one of its own keys."""
    return rf"\{{(?:[^\x22{{\[]++|(?!\x22{key}\x22\s*+:){_STRING}|(?2))*+\x22{key}\x22\s*+:\s*+"


MODEL_IN_JSON = rf"(?s)\A\s*+{_up_to('model')}\x22((?:[^\x22\x5c]++|\x5c.)*+)\x22{_NESTED}"
# The messages up to the first of the user, which are the same in every turn of a conversation.
OPENING = rf"(?s)\A\s*+{_up_to('messages')}\[((?:\s*+(?!{_up_to('role')}\x22user\x22)(?2)\s*+,)*+\s*+(?2)){_NESTED}"
# Not anchored, since the steps are then counted anew at each place, however large a file stands before it.
MODEL_IN_FORM = (
    r"\x0a(?i:content-disposition: *+form-data; *+)name=\x22model\x22\x0d\x0a"
    r"(?:[^\x0d]++\x0d\x0a)*+\x0d\x0a([^\x0d]*+)"
)
_PIECE = 400  # characters; nginx reads at most 4,096 bytes in one parameter, and `quoted` makes up to 9 of one


def literal(text: str) -> str:
    """Return a regular expression for exactly this text, with no character that nginx or PCRE would read."""
    return "".join(
        chr(byte) if re.fullmatch(r"[A-Za-z0-9_-]", chr(byte)) else f"\\x{byte:02x}" for byte in text.encode()
    )


def quoted(text: str) -> str:
    """Quote text for nginx. That has no escape for a dollar sign, so the template defines a variable that holds one."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("$", "${dollar}") + '"'


def spellings(model: str) -> str:
    """Return a pattern for the model's name as it stands in a form, and in JSON as the usual encoders write it."""
    in_json = [json.dumps(model, ensure_ascii=escaped)[1:-1] for escaped in (True, False)]
    return "|".join(map(literal, dict.fromkeys([model, *in_json, *(each.replace("/", "\\/") for each in in_json)])))


def pieces(body: JsonObject) -> list[str]:
    text = json.dumps(body)
    return [quoted(text[start : start + _PIECE]) for start in range(0, len(text), _PIECE)]
