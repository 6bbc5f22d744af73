"""Apply the rules of tuning.yml, a model family's own flags, and the speed settings of speed.yml."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from ..._catalog.catalog import table
from ..._catalog.matching import Subject
from ..._catalog.versions import EngineVersion
from ..._settings import serve_args
from ..instance import InstanceSettings
from ..layers import Layer, merged_args
from .model import Model

if TYPE_CHECKING:
    from ..._settings.types import Args

_SWITCHES = {
    "flashcomm": ("enable_flashcomm1", "VLLM_ASCEND_ENABLE_FLASHCOMM1"),
    "fused_mc2": ("enable_fused_mc2", "VLLM_ASCEND_ENABLE_FUSED_MC2"),
}


def layers(model: Model, settings: InstanceSettings, family: str, version: EngineVersion, cards: int) -> list[Layer]:
    """Return a layer for each general rule that holds, that of the model's recipe, and one for each speed setting."""
    traits = _traits_of(model) | {"several_cards" if cards > 1 or settings.spans_nodes else "one_card"}
    traits |= {"cluster"} if settings.spans_nodes else set()
    traits |= {settings.role}
    traits |= {"pipeline"} if _is_split(settings.args, "pipeline") else set()
    subject = Subject(family, model.geometry.model_type, "", version, frozenset(traits), _said_by(settings))
    rules = filter(subject.matches, table("tuning"))
    found = [
        *(Layer("rule", rule["why"], rule.get("args", {}), rule.get("env", {})) for rule in rules),
        Layer("recipe", "as in this model's published recipe", model.recipe.get("args", {})),
    ]
    for rule in table("speed")["rules"] if settings.goal != "fit" else []:
        # A rule may need what an earlier one has turned on, and the user may have turned off.
        so_far = traits_of_command(serve_args.merge(merged_args(found), settings.args), settings.env)
        holds = dataclasses.replace(subject, traits=subject.traits | so_far).matches(rule)
        if holds and settings.goal in rule.get("goals", [settings.goal]):
            found.append(Layer("recipe" if "types" in rule else "rule", rule["why"], rule["args"], group=rule["group"]))
    return found


def combined(model: Model, settings: InstanceSettings, family: str, version: EngineVersion, cards: int) -> Args:
    """Return the flags that are known before the cards are chosen."""
    return serve_args.merge(merged_args(layers(model, settings, family, version, cards)), settings.args)


def _traits_of(model: Model) -> set[str]:
    shape = model.geometry
    holds = {
        "pooling" if model.is_pooling else "generative": True,
        "moe" if shape.experts else "dense": True,
        "rerank": model.kind == "rerank",
        "encoder": shape.is_encoder,
        "hybrid": shape.linear_layers,
        "latent": shape.is_mla,
        "compressed": shape.is_compressed,
        "shared_experts": shape.number("n_shared_experts", "shared_expert_intermediate_size"),
        "vision": "vision_config" in shape.config,
        "mtp": model.files["has_mtp"] and shape.number("num_nextn_predict_layers", "mtp_num_hidden_layers"),
        "int8_experts": shape.experts and model.quantization["scheme"] == "W8A8_DYNAMIC",
    }
    return {trait for trait, value in holds.items() if value}


def traits_of_command(args: Args, env: dict[str, str | None]) -> set[str]:
    extra = args.get("additional-config")
    keys = extra if isinstance(extra, dict) else {}
    holds = {
        "tensor_parallel": _is_split(args, "tensor"),
        "data_parallel": _is_split(args, "data"),
        "speculation": args.get("speculative-config"),
        "expert_parallel": args.get("enable-expert-parallel"),
        **{trait: keys.get(key, env.get(variable) == "1") for trait, (key, variable) in _SWITCHES.items()},
    }
    return {trait for trait, value in holds.items() if value}


def _is_split(args: Args, kind: str) -> bool:
    return str(args.get(f"{kind}-parallel-size") or 1) != "1"


def _said_by(settings: InstanceSettings) -> frozenset[str]:
    """Return the names that a rule's `unless` can have of the user's settings."""
    extra = settings.args.get("additional-config")
    given = {**(extra if isinstance(extra, dict) else {}), **settings.args}
    turned_off = [f"no-{name}" for name, value in given.items() if value is False]
    return frozenset([*(name for name, value in given.items() if value), *turned_off, *settings.env])
