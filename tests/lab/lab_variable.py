"""Read a host's `lab` variable, and refuse what is wrong in it. docs/ci.md names the public keys."""

from __future__ import annotations

import difflib
import posixpath
import re
from collections.abc import Collection
from typing import Any

from .boards import BOARDS
from .host.make_model import SHAPES
from .hosts import WEIGHTS, Model, Spec
from .images import RELEASE
from .machine import LabError

PUBLIC_KEYS = ("form", "system", "image", "models", "busy_cards", "unhealthy_cards", "engine_fault")
_PRIVATE_KEYS = ("suite", "real_models", "hub_clients", "code_cache", "old_python")
_ENGINE_FAULTS = ("crash", "graph", "noise", "stall")


def parse(name: str, lab: object) -> Spec:
    """Return the host's description, or raise an error that names the wrong key and what it may be."""
    if not re.fullmatch(r"[\w.-]{1,63}", name, re.ASCII):
        raise LabError(f"{name} cannot be a lab host's name. Use up to 63 letters, digits, dots and dashes.")
    where = f"{name}: lab"
    given = {"code_cache": True, **_mapping(where, lab, PUBLIC_KEYS, _PRIVATE_KEYS)}
    form = given["form"] = _choice(f"{where}.form", given.get("form", "a2"), BOARDS)
    for key, choices in (("system", ("ubuntu", "openeuler")), ("engine_fault", _ENGINE_FAULTS)):
        if key in given:
            given[key] = _choice(f"{where}.{key}", given[key], choices)
    for key in ("busy_cards", "unhealthy_cards"):
        given[key] = _cards(f"{where}.{key}", given.get(key, []), form)
    if "image" in given and not re.fullmatch(r"[a-z0-9][a-z0-9._:/-]*:\w[\w.-]*", str(given["image"])):
        raise LabError(f"{where}.image is {given['image']!r}. Give a name with a tag, such as mirror/vllm:v{RELEASE}.")
    given["other_image"] = given.pop("image", "")
    if "models" in given:
        given["models"] = _models(f"{where}.models", given["models"])
    given["real_models"] = tuple(given.get("real_models", ()))
    return Spec(name, **given)


def _mapping(where: str, value: object, keys: Collection[str], private: Collection[str] = ()) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise LabError(f"{where} is {value!r}. It must be a mapping, with any of the keys {', '.join(keys)}.")
    for key in value:
        if key not in keys and key not in private:
            guess = "".join(f" Did you mean {each}?" for each in difflib.get_close_matches(key, keys, 1))
            raise LabError(f"{where} has the unknown key {key}.{guess} The keys are {', '.join(keys)}.")
    return value


def _choice(where: str, value: object, choices: Collection[str]) -> str:
    if str(value) not in choices:  # YAML reads the form 950 as a number
        raise LabError(f"{where} is {value!r}. It must be one of {', '.join(choices)}.")
    return str(value)


def _cards(where: str, value: object, form: str) -> tuple[int, ...]:
    count = len(BOARDS[form].chips())
    if not isinstance(value, list) or not all(isinstance(card, int) and 0 <= card < count for card in value):
        raise LabError(f"{where} is {value!r}. On the form {form}, it must be a list of numbers from 0 to {count - 1}.")
    return tuple(sorted(set(value)))


def _models(where: str, value: object) -> tuple[Model, ...]:
    if not isinstance(value, dict):
        raise LabError(f"{where} is {value!r}. It must map each model's name to its size, as in {{Qwen3-32B: 32B}}.")
    return tuple(_model(f"{where}.{name}", name, described) for name, described in value.items())


def _model(where: str, name: str, described: object) -> Model:
    whole = described if isinstance(described, dict) else {"size": described}
    given = _mapping(where, whole, ("size", "quantization", "config"))
    size = _choice(f"{where}.size", given.get("size"), SHAPES)
    quantization = _choice(f"{where}.quantization", given.get("quantization", "none"), ("none", "W8A8"))
    config = given.get("config", {})
    if not isinstance(config, dict):
        raise LabError(f"{where}.config is {config!r}. It must be a mapping of entries for config.json.")
    return Model(posixpath.join(WEIGHTS, name), size, None if quantization == "none" else quantization, config)
