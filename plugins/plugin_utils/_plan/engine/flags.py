"""The `vllm serve` command of a placed service, in each mode that the host may try."""

from __future__ import annotations

import dataclasses
import ipaddress
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ....module_utils._contract.errors import AscendError
from ..._catalog import upstream
from ..._catalog.catalog import table
from ..._catalog.versions import EngineVersion
from ..._settings import serve_args, values
from ..instance import InstanceSettings
from ..layers import Layer, layer_of_each_flag, merged_args
from ..model import tuning
from ..notes import Notes
from ..resources.placement import Placement
from . import graphs

if TYPE_CHECKING:
    from ....module_utils._contract.json_types import Json, JsonObject
    from ....module_utils._contract.records import LayerName
    from ..._settings.types import Args

GUARD = "npuops_guard.Guard"
TUNED = "tuned"
_LAUNCH_BLOCKING = "ASCEND_LAUNCH_BLOCKING"


def profiles_by_variable(version: EngineVersion) -> bool:
    return version.plugin != "ascend" or version.is_before(table("vllm")["profiler_config_since"])


def as_spelled_in(version: EngineVersion, args: Args) -> Args:
    """Return the user's flags as this version spells them."""
    opposites = {name: serve_args.opposite_of(name) for name in args if upstream.lacks("flags", name, version)}
    for name, opposite in opposites.items():
        if opposite and args[name] is True and upstream.has("flags", opposite, version):
            args = serve_args.merge({key: args[key] for key in args if key != name}, {opposite: False}, True)
    if args.get("optimization-level") is None or not upstream.lacks("flags", "optimization-level", version):
        return args
    # Before vLLM had that flag, -O3 set the level in --compilation-config.
    level = values.integer("-O in vllm_args", args["optimization-level"], 0, 3)
    rest = {name: value for name, value in args.items() if name != "optimization-level"}
    return serve_args.merge(rest, {"compilation-config": {"level": level}}, keep_removals=True)


def needs_guard(settings: InstanceSettings) -> bool:
    return not settings.is_headless and (
        bool(settings.api_key) or not ipaddress.ip_address(settings.listen).is_loopback
    )


@dataclass(frozen=True)
class Command:
    args: Args
    layers: dict[str, LayerName]
    suspect: str | None = None  # the pattern of the failures after which this mode is tried


@dataclass
class Flags:
    settings: InstanceSettings
    placement: Placement
    family: str
    version: EngineVersion
    notes: Notes
    _layers: list[Layer] = field(default_factory=list)  # those below the topology

    def commands(self, host: str, port: int, user: Args, bind_cpus: bool, traces: str) -> dict[str, Command]:
        """Return the flags for each mode that may be tried, in order. `user` has the topology's flags too."""
        layout, (usual, *fallbacks) = self.placement.layout, self._modes(user)
        rules = tuning.layers(layout.model, self.settings, self.family, self.version, layout.count)
        groups = {rule.group for rule in rules if rule.group}

        def command(mode: str, without: set[str], suspect: str | None = None) -> Command:
            self._lay([rule for rule in rules if rule.group not in without], host, port, user, bind_cpus, traces)
            return dataclasses.replace(self._for_mode(mode, user, is_fallback=mode != usual), suspect=suspect)

        plain = {mode: command(mode, groups) for mode in (usual, *fallbacks)}
        suspects = {name: pattern for name, pattern in table("speed")["suspects"].items() if name in groups}
        partial = {f"no-{name}": command(usual, {name}, pattern) for name, pattern in suspects.items()}
        first = command(usual, set())
        self._check_graphs(user)
        self._explain(first.args, user)
        if first.args == plain[usual].args:
            return plain
        distinct = {mode: each for mode, each in partial.items() if each.args not in (first.args, plain[usual].args)}
        return {TUNED: first, **distinct, **plain}

    def _lay(self, rules: list[Layer], host: str, port: int, user: Args, bind_cpus: bool, traces: str) -> None:
        """Work out the layers below the topology."""
        model, layout = self.placement.layout.model, self.placement.layout
        placed = {
            "served-model-name": self.settings.served_names + self.settings.former_names,
            "host": host,
            "port": port,
            "tensor-parallel-size": layout.tp,
            "max-model-len": self.placement.length,
        }
        self._layers = [Layer("plan", "", placed)]  # the placement explains these
        if model.quantization["method"] == "ascend":
            self._add({"quantization": "ascend"}, f"ModelSlim weights, {model.quantization['scheme']}")
        if model.files["sharded_tp"]:
            self._add({"load-format": "sharded_state"}, "the weights are stored by rank")
        self._layers += rules
        if not bind_cpus and self.version.is_within({"since": "0.11.0"}):
            self._add({"additional-config": {"enable_cpu_binding": False}}, "too few cores to give each card its own")
        if self.settings.profile and not profiles_by_variable(self.version):
            self._add({"profiler-config": {"profiler": "torch", "torch_profiler_dir": traces}}, "vllm_profile is true")
        self._limit_hybrid_batch()
        self._limit_batch_to_tokens(user)
        self._limit_graphs(user)
        self._align_graphs(rules, user)
        self._add_parsers(user)

    @property
    def _ours(self) -> Args:
        return merged_args(self._layers)

    def _add(self, args: Args, why: str, layer: LayerName = "plan") -> None:
        self._layers.append(Layer(layer, why, args))

    def _limit_hybrid_batch(self) -> None:
        """Lower the batch size of a hybrid model.

        Each running request needs a state block, and vLLM refuses to capture graphs for more than it has.
        """
        budget, limit = self.placement.budget, self._ours.get("max-num-seqs")
        if limit and budget.cache.geometry.linear_layers:
            most = max(1, int(budget.cache.concurrency(budget.cache_gib(self.placement.length), 1)))
            if most < limit:
                self._add({"max-num-seqs": 2 ** (most.bit_length() - 1)}, "the cache has state blocks for no more")

    def _limit_batch_to_tokens(self, user: Args) -> None:
        """Lower the batch size to the user's batched tokens.

        Each running request takes at least one token of a step, and vLLM refuses a batch that cannot.
        """
        if not user.get("max-num-batched-tokens"):
            return
        tokens = values.length("--max-num-batched-tokens in vllm_args", user["max-num-batched-tokens"], True)
        if user.get("max-num-seqs") and values.integer("--max-num-seqs in vllm_args", user["max-num-seqs"]) > tokens:
            message = f"vllm_args has --max-num-seqs {user['max-num-seqs']}, but only {tokens} batched tokens."
            raise AscendError(f"{message} Lower the first, or raise --max-num-batched-tokens.", "bad_input")
        most = max(1, tokens // graphs.tokens_per_request(self._ours))
        if self._ours.get("max-num-seqs", 0) > most:
            self._add({"max-num-seqs": most}, "your --max-num-batched-tokens allows no more")

    @property
    def _most_graphs(self) -> int | None:
        is_generative = not self.placement.layout.model.is_pooling and self.version.plugin == "ascend"
        return table("chips")[self.family].get("most_graphs_with_tp") if is_generative else None

    def _limit_graphs(self, user: Args) -> None:
        most, is_split = self._most_graphs, self.placement.layout.tp > 1
        if most:
            sizes = graphs.doubling_sizes(serve_args.merge(self._ours, user))
            why = (
                f"with several cards this chip captures only {most} graphs"
                if is_split
                else "one graph for each batch size"
            )
            self._add({"compilation-config": {"cudagraph_capture_sizes": sizes[-most:] if is_split else sizes}}, why)

    def _check_graphs(self, user: Args) -> None:
        most, asked = self._most_graphs, _mapping(user.get("compilation-config")).get("cudagraph_capture_sizes")
        if most and self.placement.layout.tp > 1 and isinstance(asked, list) and len(asked) > most:
            self.notes.refuse_unless_forced(
                f"vllm_args has {len(asked)} cudagraph_capture_sizes, but with several cards this chip captures only "
                f"{most} graphs. Give at most {most}."
            )

    def _align_graphs(self, rules: list[Layer], user: Args) -> None:
        """Choose capture sizes that speculation and FlashComm1 can use, unless the user has a say in them."""
        args = serve_args.merge(self._ours, user)
        given = [*user, *_mapping(user.get("compilation-config"))]
        has_flashcomm = "flashcomm" in tuning.traits_of_command(args, self.settings.env)
        ranks = self.placement.layout.tp if has_flashcomm else 1
        why = next((rule.why for rule in rules if rule.group == "graphs"), None)
        # vLLM's own sizes suit both only if one of the two numbers divides the other.
        step = graphs.tokens_per_request(args)
        if step % ranks and ranks % step and any(rule.group for rule in rules):
            why = "each size must suit both the speculative tokens and FlashComm1"
        if why and not self._most_graphs and not any(re.search("capture.size", name) for name in given):
            self._add({"compilation-config": {"cudagraph_capture_sizes": graphs.aligned_sizes(args, ranks)}}, why)

    def _add_parsers(self, user: Args) -> None:
        model, tools = self.placement.layout.model, self.settings.tools
        if model.kind not in ("chat", "thinking"):
            return
        reasoning, parser = (
            self._if_known("reasoning_parsers", model.recipe.get("reasoning_parser")),
            self._if_known("tool_parsers", model.recipe.get("tool_parser")),
        )
        if reasoning and self.version.plugin == "ascend":  # vllm-mindspore's vLLM may be older than the parser
            self._add({"reasoning-parser": reasoning}, "keeps the model's thinking apart from its answer", "recipe")
        if tools is None and "enable-auto-tool-choice" in user:
            tools = bool(user["enable-auto-tool-choice"])
        parser = user.get("tool-call-parser") or parser or (model.recipe.get("tool_parser") if tools else None)
        if tools and not parser:
            message = (
                f"Tool calls are asked for, but no parser is known for the model type {model.geometry.model_type}."
            )
            raise AscendError(f"{message} Name one as tool-call-parser in vllm_args.", "bad_input")
        template = model.files["chat_template"]
        takes_tools = model.recipe.get("encodes_tools") or template is None or template["tools"]
        offered = "tool-call-parser" in user or takes_tools
        if parser and (tools or (tools is None and offered and user.get("tool-call-parser", True))):
            why = "lets clients use tool calls; vllm_tools=false turns that off"
            self._add({"enable-auto-tool-choice": True, "tool-call-parser": parser}, why, "recipe")

    def _if_known(self, kind: str, name: str | None) -> str | None:
        return name if name and upstream.has(kind, name, self.version) else None

    @property
    def _blocks_launches(self) -> bool:
        return self.settings.env.get(_LAUNCH_BLOCKING) == "1" and self.version.plugin == "ascend"

    def _modes(self, user: Args) -> list[str]:
        eager = user.get("enforce-eager")
        mode = self.settings.mode if eager is None else "eager" if eager else "graph"
        is_allowed = self.version.is_from(table("vllm")["graphs_may_block_since"])
        if self._blocks_launches and mode == "graph" and not is_allowed:
            message = f"vllm-ascend refuses graph mode with {_LAUNCH_BLOCKING}=1."
            raise AscendError(f"{message} Remove that from vllm_env, or do not ask for graph mode.", "bad_input")
        if mode != "auto":
            return [mode]
        return ["eager"] if self._blocks_launches else ["graph", "eager"]

    def _for_mode(self, mode: str, user: Args, is_fallback: bool) -> Command:
        eager = [Layer("plan", "", {"compilation-config": None, "enforce-eager": True})] if mode == "eager" else []
        given = [Layer(self.settings.layer_of(name), "", {name: value}) for name, value in user.items()]
        layers = [*self._layers, *eager, *given, *(eager if is_fallback else [])]
        if needs_guard(self.settings):
            middleware = [*(user.get("middleware") or []), GUARD]
            layers.append(Layer("user" if len(middleware) > 1 else "plan", "", {"middleware": middleware}))
        args = {name: value for name, value in merged_args(layers).items() if value != {} or user.get(name) == {}}
        return Command(args, layer_of_each_flag(layers))

    def _explain(self, final: Args, user: Args) -> None:
        for layer in self._layers:
            standing = {name: value for name, value in layer.args.items() if _holds(final.get(name), value)}
            if standing and layer.why:
                self.notes.explain(" ".join(word for group in serve_args.groups(standing) for word in group), layer.why)
        if "enforce-eager" in final and "enforce-eager" not in user:
            why = f"graphs do not work with {_LAUNCH_BLOCKING}=1" if self._blocks_launches else "vllm_mode is eager"
            self.notes.explain("--enforce-eager", why)
        if needs_guard(self.settings):
            self.notes.explain(f"--middleware {GUARD}", "asks for the key on every route, and drains before a restart")
        for why in dict.fromkeys(self.settings.from_topology.get(name, "set in vllm_args") for name in user):
            named = [name for name in user if self.settings.from_topology.get(name, "set in vllm_args") == why]
            self.notes.explain(", ".join(f"--{name}" for name in named), why)


def _mapping(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}


def _holds(final: Json, part: Json) -> bool:
    if isinstance(part, dict):
        return all(_holds(_mapping(final).get(key), value) for key, value in part.items())
    return bool(final == part)
