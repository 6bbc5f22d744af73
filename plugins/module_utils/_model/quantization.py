"""Tell quantization formats apart, from a model's JSON files."""

from __future__ import annotations

import collections
import fnmatch
import os
import re
from typing import TYPE_CHECKING

from .._contract.errors import AscendError
from .._system.files import parse_json, read_json_text, read_text, without_repeats

if TYPE_CHECKING:
    from .._contract.json_types import JsonObject
    from .._contract.models import Quantization, QuantizationDetails

DESCRIPTION = "quant_model_description.json"
_WEIGHT_TAG = re.compile(r'\.weight"\s*:\s*"([^"\\]*)"')
_QUANTIZED_VISION = re.compile(r'vis(?:ual|ion)[^"]*\.weight"\s*:\s*"(?!FLOAT)')


def detect(directory: str, names: list[str], config: JsonObject) -> tuple[Quantization, list[AscendError]]:
    """Return the method, its main scheme and all of its schemes; and what is wrong with the files that say so."""
    suffixed = fnmatch.filter(names, "quant_model_description_*.json")
    if DESCRIPTION in names or suffixed:
        return _from_description_file(directory, DESCRIPTION if DESCRIPTION in names else suffixed[0])
    embedded = _embedded(config)
    if not embedded:
        return _result("none", [], None), []
    method = str(embedded.get("quant_method") or "ascend").lower().replace("compressed_", "compressed-")
    if method == "ascend":
        tags = [tag for name, tag in embedded.items() if name.endswith(".weight") and isinstance(tag, str)]
        return _from_tags(tags, os.path.join(directory, "config.json"))
    return _result(method, _foreign_schemes(method, embedded), "config.json"), []


def _embedded(config: JsonObject) -> JsonObject:
    inner = _mapping(config.get("text_config")).get("quantization_config")
    return _mapping(config.get("quantization_config")) or _mapping(inner)


def details(directory: str, config: JsonObject) -> QuantizationDetails:
    """Return what decides whether, and in how much memory, a release loads the format."""
    embedded = _embedded(config)
    is_needed = "vision_config" in config or "kv_lora_rank" not in config
    described = read_text(os.path.join(directory, DESCRIPTION)) if is_needed else ""
    sizes = [
        _mapping(_mapping(each).get("weights")).get("group_size")
        for each in _mapping(embedded.get("config_groups")).values()
    ]
    return {
        "group_size": next((size for size in sizes if isinstance(size, int) and size > 0), 0),
        "is_block_wise": bool(embedded.get("weight_block_size")),
        "leaves_vision_out": bool(re.search("vis(ion|ual)", str(embedded.get("ignore")))),
        "quantizes_vision": "vision_config" in config and bool(_QUANTIZED_VISION.search(described)),
        "quantizes_cache": bool(re.search(r'"kv_cache_type"\s*:\s*"C8"', described)),
    }


def _mapping(value: object) -> JsonObject:
    return value if isinstance(value, dict) else {}


def _result(method: str, schemes: list[str], source: str | None) -> Quantization:
    return {"method": method, "scheme": schemes[0] if schemes else None, "schemes": schemes, "source": source}


def _from_description_file(directory: str, name: str) -> tuple[Quantization, list[AscendError]]:
    path = os.path.join(directory, name)
    try:
        text = read_json_text(path)
        parse_json(without_repeats(text), path)
        result, problems = _from_tags(_WEIGHT_TAG.findall(text), path)
    except AscendError as error:
        return _result("ascend", [], name), [error]
    if name != DESCRIPTION and result["method"] == "ascend":
        advice = f"vllm-ascend reads only {DESCRIPTION}, and this older export has {path}. Copy it to that name."
        problems.append(AscendError(advice, "description_name"))
    return result, problems


def _from_tags(tags: list[str], path: str) -> tuple[Quantization, list[AscendError]]:
    """Tell the schemes from the tags of the tensors.

    Only `.weight` entries count: scales carry other tags, and `model_quant_type` is wrong for W4A8.
    """
    counts: collections.Counter[str] = collections.Counter()
    for tag, count in collections.Counter(tags).items():
        counts[tag.upper()] += count
    schemes = [scheme for scheme, _count in counts.most_common() if scheme != "FLOAT"]
    result = _result("ascend" if schemes else "none", schemes, os.path.basename(path))
    if not counts:
        advice = f"{path} announces quantization but describes no tensor. Export or download the model again."
        return result, [AscendError(advice, "corrupt")]
    return result, []


def _foreign_schemes(method: str, config: JsonObject) -> list[str]:
    if method == "compressed-tensors":
        groups = (_mapping(group) for group in _mapping(config.get("config_groups")).values())
        return list(dict.fromkeys(_compressed_tensors_scheme(group) for group in groups if group.get("weights")))
    if method in ("awq", "gptq"):
        bits = config.get("bits") or config.get("w_bit")
        return [f"W{bits}A16"] if bits else []
    return ["FP8"] if method == "fp8" else []


def _compressed_tensors_scheme(group: JsonObject) -> str:
    weights, activations = _mapping(group["weights"]), _mapping(group.get("input_activations"))
    return "W{}A{}{}{}".format(
        weights.get("num_bits"),
        activations.get("num_bits", 16),
        "FP8" if weights.get("type") == "float" else "",
        "_DYNAMIC" if activations.get("dynamic") else "",
    )
