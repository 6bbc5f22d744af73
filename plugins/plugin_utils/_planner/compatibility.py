"""What a chip or a release cannot run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ...module_utils._errors import AscendError
from ...module_utils._text import listing
from . import serve_args
from .knowledge import table
from .model import Model
from .notes import Notes
from .settings import ServiceSettings
from .versions import Release, newest_final, order

_MOST_PROBLEMS_SHOWN = 5


def require_whole(model: Model, notes: Notes) -> None:
    """Weights that are not there at all can be planned for; half of them is a mistake."""
    problems = model.files["problems"]
    if [problem["cause"] for problem in problems] == ["no_weights"]:
        notes.blockers.append(problems[0]["message"])
    elif problems:
        lines = [problem["message"] for problem in problems[:_MOST_PROBLEMS_SHOWN]]
        lines += [f"And {len(problems) - len(lines)} more."] * (len(problems) > len(lines))
        raise AscendError("\n  ".join([f"The model in {model.path} is incomplete:", *lines]), "incomplete_model")


def require_consistent(model: Model, settings: ServiceSettings) -> None:
    """Contradictions that vLLM is certain to refuse."""
    asked, method = settings.args.get("quantization"), model.quantization["method"]
    if asked == "ascend" and method != "ascend":
        found = "not quantized" if method == "none" else f"in the {method} format"
        raise AscendError(
            f"vllm_args has --quantization ascend, but the weights in {model.path} are {found}: they have no "
            "quant_model_description.json with a quantized tensor. Remove the flag, or use ModelSlim weights.",
            "bad_input",
        )
    if settings.args.get("enable-expert-parallel") and model.geometry.is_sizable and not model.geometry.experts:
        raise AscendError(
            "vllm_args has --enable-expert-parallel, but the model has no experts. Remove it.", "bad_input"
        )


def objections(model: Model, settings: ServiceSettings, family: str, release: Release) -> list[str]:
    chip = table("chips")[family]
    return [
        *_quantization(model, chip, family, release),
        *_chip(model, settings, chip, family),
        *_architecture(model, settings, release),
        *_parsers(model, settings, release),
    ]


def _newer(since: str) -> str:
    return f"Set vllm_version to {since} or later; the newest known is {newest_final()}."


def _quantization(model: Model, chip: dict[str, Any], family: str, release: Release) -> Iterator[str]:
    method = model.quantization["method"]
    if method == "none":
        return
    support = chip["quantization"].get(method)
    way_out = f"Use unquantized weights, or ModelSlim's {listing(chip['quantization']['ascend']['schemes'][:4], 'or')}."
    if not support or model.geometry.model_type not in support.get("model_types", [model.geometry.model_type]):
        yield f"The weights are quantized as {method}, which the {family} family cannot run. {way_out}"
        return
    for scheme in model.quantization["schemes"]:
        since = support.get("scheme_since", {}).get(scheme) or support.get("since")
        if scheme not in support["schemes"] and not re.search(support.get("scheme_pattern", "$^"), scheme):
            yield f"The weights use the {method} scheme {scheme}, which the {family} family cannot run. {way_out}"
        elif scheme in chip.get("moe_only_schemes", []) and not model.geometry.experts:
            yield f"{scheme} runs only in the experts of MoE models, and this model is dense. {way_out}"
        elif release.is_before(since):
            yield f"{release} cannot load {method} {scheme} weights. {_newer(since)}"


def _chip(model: Model, settings: ServiceSettings, chip: dict[str, Any], family: str) -> Iterator[str]:
    dtype = settings.args.get("dtype")
    if dtype and dtype not in chip.get("dtypes", [dtype]):
        yield f"The {family} family runs only {chip['dtypes'][0]}, not --dtype {dtype}. Remove it from vllm_args."
    if chip.get("no_mla") and model.geometry.is_mla:
        yield f"{model.architecture} uses latent attention (MLA), which the {family} family lacks. Use another model."
    for flag in chip.get("refused_args", []):
        if settings.args.get(flag):
            yield f"The {family} family does not support --{flag}. Remove it from vllm_args."


def _releases_with(architecture: str | None) -> dict[str, bool]:
    present, readings = False, {}
    for version, changes in table("architectures").items():
        present = architecture in changes["added"].split() or (
            present and architecture not in changes["removed"].split()
        )
        readings[version] = present
    return readings


def _architecture(model: Model, settings: ServiceSettings, release: Release) -> Iterator[str]:
    readings = _releases_with(model.architecture)
    having = [version for version, present in readings.items() if present]
    if not having or not release.is_known or settings.args.get("model-impl") == "transformers":
        return
    at = (order(release.version or "") or ())[:3]
    below = [present for version, present in readings.items() if (order(version) or ())[:3] <= at][-1:]
    above = [present for version, present in readings.items() if (order(version) or ())[:3] >= at][:1]
    if not any(below + above):
        yield f"{release} does not know the architecture {model.architecture}. Set vllm_version={having[-1]}."


def _parsers(model: Model, settings: ServiceSettings, release: Release) -> Iterator[str]:
    implied = {"tool-call-parser": model.lore.get("tool_parser")} if settings.tools else {}
    for flag, since in table("vllm")["parsers_since"].items():
        parser = str(settings.args.get(flag) or implied.get(flag))
        if release.is_before(since.get(parser)):
            yield f"{release} has no --{flag} {parser}. {_newer(since[parser])}"


def review(model: Model, settings: ServiceSettings, release: Release, notes: Notes) -> None:
    if not any(_releases_with(model.architecture).values()) and "hf-overrides" not in model.lore.get("args", {}):
        trusted = serve_flag(model, settings, "trust-remote-code")
        code = " It brings its own code; if you trust it, add trust-remote-code to vllm_args."
        notes.warnings.append(
            f"The architecture {model.architecture} is not in this collection's tables, so the plan is a careful guess."
            + (code if "auto_map" in model.files["config"] and not trusted else "")
        )
    if not model.geometry.is_sizable:
        notes.warnings.append(
            "config.json does not give the model's layers and heads, so the plan leaves its cache out."
        )
    if not release.is_known and release.engine == "ascend":
        notes.warnings.append(
            f"The engine is {release}, which is not in this collection's tables. "
            "The plan keeps to the flags that every known release takes."
        )
    for misspelling in serve_args.misspellings(settings.args):
        if release.is_known:
            notes.doubt(misspelling, "bad_input")
        else:
            notes.warnings.append(misspelling)
    given = [f"--{name}" for name, value in settings.args.items() if value] + list(settings.env)
    for name in given:
        bounds = table("vllm")["known_between"].get(name)
        if bounds and release.is_known and not release.is_within(bounds):
            instead = f" Use {bounds['instead']}." if "instead" in bounds else ""
            notes.warnings.append(f"{release} does not know {name}; it is passed on all the same.{instead}")
    if "CUDA_VISIBLE_DEVICES" in settings.env:
        notes.warnings.append("CUDA_VISIBLE_DEVICES selects nothing on Ascend. Name the cards in vllm_devices.")


def serve_flag(model: Model, settings: ServiceSettings, name: str) -> Any:
    return settings.args.get(name, model.lore.get("args", {}).get(name))
