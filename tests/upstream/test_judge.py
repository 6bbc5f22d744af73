"""Real vLLM and vllm-ascend judge the plan of every model, on every chip family. docs/testing.md has the method."""

import concurrent.futures
import json
import os
from dataclasses import dataclass, field

import pytest
from ansible_collections.npuops.ascend.plugins.module_utils._contract.errors import AscendError
from ansible_collections.npuops.ascend.plugins.plugin_utils._catalog import upstream, versions
from ansible_collections.npuops.ascend.plugins.plugin_utils._plan.engine import flags
from ansible_collections.npuops.ascend.plugins.plugin_utils._settings import serve_args

from tests.lab import images, judging
from tests.unit.support import Host, needs_corpus

from . import models
from .judge.verdict import Case

BOARDS = {"a2": "a2", "a3": "a3", "310p": "300i-duo", "950": "950"}
DEFAULT = versions.newest_final()
# Where published models are judged for the goals too. NPUOPS_JUDGE_ALL=1 judges every such plan, everywhere.
JUDGES_GOALS, JUDGES_ALL = {(DEFAULT, "a3"), (DEFAULT, "310p")}, bool(os.environ.get("NPUOPS_JUDGE_ALL"))
FLASHCOMM, BLOCKING = {"VLLM_ASCEND_ENABLE_FLASHCOMM1": "1"}, {"ASCEND_LAUNCH_BLOCKING": "1"}
MTP = {"speculative-config": {"method": "mtp", "num_speculative_tokens": 3}}
# A model and the user's settings. These run on the A2.
SETTINGS = {
    "MTP in a hybrid model": ("hybrid", {"args": MTP}),
    "MTP with latent attention": ("latent", {"args": MTP}),
    "MTP in Qwen3.5": ("Qwen3.5-27B", {"args": MTP}),
    "prefix caching in a hybrid model": ("hybrid", {"args": "--enable-prefix-caching"}),
    "blocking launches": ("dense", {"env": BLOCKING}),
    "FlashComm1": ("dense", {"env": FLASHCOMM}),
    "FlashComm1 with experts": ("experts", {"env": FLASHCOMM}),
    "few batched tokens": ("windows", {"args": "--max-num-batched-tokens 128"}),
    "eager mode and a key": ("dense", {"mode": "eager", "api_key": "sk-12345678", "devices": "0-3"}),
    "data parallelism": ("experts", {"args": "-dp 2 -tp 2"}),
    "the profiler": ("dense", {"profile": True}),
}
# A model and its vllm_split. Both sides of each are judged, on the A3.
SPLITS = {
    "dense": {"prefill": {"args": "-tp 2"}, "decode": {"args": "-tp 1"}},
    "experts": {"prefill": {"args": "-dp 2 -tp 2"}, "decode": {"args": "-dp 4 -tp 1"}},
    "latent": "auto",
    "hybrid": "auto",
}
# Words and variables that spoil the dense model's command, and what the default release then says.
SPOILT = {
    "an unknown flag": ("--no-such-flag", {}, "unrecognized arguments"),
    "an unknown parser": ("--tool-call-parser nobody", {}, "invalid tool call parser"),
    "a wrong size": ("--tensor-parallel-size 3", {}, "divisible"),
    "too long a context": ("--max-model-len 99999", {}, "greater than the derived"),
    "no experts": ("--enable-expert-parallel", {}, "Number of experts"),
    "not ModelSlim's weights": ("--quantization ascend", {}, "Quantization Config Not Found"),
    "too few batched tokens": ("--max-num-batched-tokens 8", {}, "max_num_batched_tokens"),
    "blocking launches in graph mode": ("", BLOCKING, "ASCEND_LAUNCH_BLOCKING"),
}
NO_FAULT_IN = {"0.35.0rc1": {"blocking launches in graph mode"}}
# Refusals that only a kernel could uphold, so that the judge accepts these models.
BEYOND_THE_JUDGE = {
    # The chips have no FP8. Release 0.35 says so itself.
    ("0.23.0", "a2"): {"DeepSeek-V4-Flash", "DeepSeek-V4-Pro"},
    ("0.23.0", "a3"): {"DeepSeek-V4-Flash", "DeepSeek-V4-Pro"},
    # The plugin has the 310P's kernels only for ModelSlim's formats, and builds this one with the A2's.
    ("0.35.0rc1", "310p"): {"Qwen2-1.5B-W8A8-compressed-tensors"},
}


@dataclass
class Docket:
    """What one release judges for one family."""

    release: str
    family: str
    plans: dict = field(default_factory=dict)
    refused: dict = field(default_factory=dict)  # the plans that vllm_force gives instead
    spoilt: dict = field(default_factory=dict)
    sides: dict = field(default_factory=dict)  # of splits
    report: object = None

    def cases(self):
        services = {**self.plans, **self.refused, **self.spoilt, **self.sides}
        return {name: Case(s["argv"], s["env"], s["memory"]["kv_cache_gib"] or 8) for name, s in services.items()}


def one_of_each_kind(configs):
    """A case takes three times as long in the newest release, where models that differ only in size count as one."""
    kinds = {}
    for name, config in configs.items():
        kind = [config["model_type"], "quantization_config" in json.dumps(config), "indexer_types" in config]
        kinds.setdefault(name if name in models.OWN or name.endswith(("mended", "W4A8")) else str(kind), name)
    return {name: configs[name] for name in kinds.values()}


def plan(family, folder, **variables):
    """A model that one host cannot hold gets larger cards, so that it is judged all the same."""
    try:
        planned = Host(BOARDS[family]).plan(folder, **variables)
    except AscendError as error:
        if error.cause != "too_large":
            raise
        planned = Host(BOARDS[family], total_mb=2**20).plan(folder, **variables)
    if planned["blockers"]:
        raise AscendError(planned["blockers"][0], "blocked")
    return planned["services"][0]


def goal_plans(docket, folders, configs):
    """Plan every accepted model for both goals. Of plans that differ only in the model's size, one is judged."""
    kinds = {}
    for name in (each for each in configs if each in docket.plans):
        for goal in ("throughput", "latency"):
            service = plan(docket.family, folders[name], version=docket.release, goal=goal)
            ours = frozenset(path for path in service["layers"] if path not in docket.plans[name]["layers"])
            kind = (name, goal) if JUDGES_ALL else (configs[name]["model_type"], ours)
            if ours - {"--max-num-batched-tokens"} or JUDGES_ALL:
                kinds.setdefault(kind, (f"{name} for {goal}", service))
    is_sampled = not JUDGES_ALL and (docket.release, docket.family) not in JUDGES_GOALS
    return {label: service for label, service in kinds.values() if not is_sampled or label.split()[0] in models.OWN}


def docket_for(release, family, folders):
    docket, configs = Docket(release, family), models.every_model()
    for name in configs if release == DEFAULT else one_of_each_kind(configs):
        try:
            docket.plans[name] = plan(family, folders[name], version=release)
        except AscendError:
            docket.refused[name] = Host(BOARDS[family], total_mb=2**20).service(
                folders[name], version=release, force=True
            )
    for name, (model, variables) in SETTINGS.items():
        if family == "a2" and model in folders:
            docket.plans[name] = plan(family, folders[model], version=release, **variables)
    docket.plans.update(goal_plans(docket, folders, configs))
    for model, split in SPLITS.items() if family == "a3" else []:
        service = plan(family, folders[model], version=release, split=split)
        sides = {each["role"]: {**service, **each} for each in service["instances"] if each["role"] != "router"}
        docket.sides.update({f"{role} side of {model}": each for role, each in sides.items()})
    dense = docket.plans["dense"]
    for name, (words, env, _said) in SPOILT.items():
        docket.spoilt[name] = {**dense, "argv": dense["argv"] + words.split(), "env": {**dense["env"], **env}}
    return docket


@pytest.fixture(scope="module", params=judging.RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def dockets(release, engine, tmp_path_factory):
    top = tmp_path_factory.mktemp("judge")
    folders = {name: models.write(top / name, config) for name, config in models.every_model().items()}
    found = {family: docket_for(release, family, folders) for family in BOARDS}
    judging.install(release)
    images.engine_base(engine)

    def hear(family):
        found[family].report = judging.judge(engine, release, family, found[family].cases(), top)

    with concurrent.futures.ThreadPoolExecutor(judging.LANES) as pool:
        list(pool.map(hear, found))
    counts = [sum(len(getattr(each, part)) for each in found.values()) for part in ("plans", "refused", "spoilt")]
    print("\nvllm-ascend {} judged {} plans, {} refusals and {} spoilt commands".format(release, *counts))
    return found


@pytest.fixture(params=BOARDS)
def docket(request, dockets):
    return dockets[request.param]


def test_every_plan_is_accepted(docket):
    verdicts = {name: docket.report.verdicts[name] for name in docket.plans}
    assert set(models.OWN) - set(verdicts) <= {"latent"}
    rejected = {name: verdict for name, verdict in verdicts.items() if verdict.error}
    assert {name: verdict.error for name, verdict in rejected.items()} == {}, next(iter(rejected.values())).log


def test_both_sides_of_each_split_are_accepted_and_their_connector_is_found(dockets):
    verdicts = {name: dockets["a3"].report.verdicts[name] for name in dockets["a3"].sides}
    assert len(verdicts) == 2 * len(SPLITS)
    assert {name: each.log[-1500:] for name, each in verdicts.items() if each.error} == {}
    assert all("connector: vllm_ascend." in each.log for each in verdicts.values())


def test_the_caches_tokens_are_predicted_within_2_percent(docket):
    verdicts = {name: each for name in docket.plans if not (each := docket.report.verdicts[name]).error}
    predicted = {name: docket.plans[name]["memory"]["kv_cache_tokens"] for name in verdicts}
    assert predicted["dense"] > 0
    assert predicted == pytest.approx({name: each.cache_tokens for name, each in verdicts.items()}, rel=0.02)


def test_every_refusal_is_upheld(docket):
    accepted = {name for name in docket.refused if not docket.report.verdicts[name].error}
    assert accepted == BEYOND_THE_JUDGE.get((docket.release, docket.family), set()) & set(docket.refused)


def test_commands_made_to_fail_are_rejected_for_their_fault(docket):
    for name, (_words, _env, said) in SPOILT.items():
        verdict = docket.report.verdicts[name]
        assert bool(verdict.error) == (name not in NO_FAULT_IN.get(docket.release, ())), name
        assert not verdict.error or said in verdict.log, verdict.log


@needs_corpus
def test_weights_that_the_plugin_adds_or_repeats_are_counted(dockets, release):
    (name,) = [name for name in dockets["a3"].plans if name.endswith("mended")]
    planned, built = dockets["a3"].plans[name]["memory"], dockets["a3"].report.verdicts[name]
    assert planned["weights_gib"] == pytest.approx(built.weights_gib, rel=0.02)


def test_the_table_of_flags_agrees_with_the_real_parser(dockets, release):
    def as_planned(names):
        given = [serve_args.parse([f"--{name}"])[0] for name in names]
        return {name for args in given for name in flags.as_spelled_in(versions.EngineVersion(release), args)}

    known = [
        flag for flag in upstream.ever_known("flags") if upstream.has("flags", flag, versions.EngineVersion(release))
    ]
    real, tabled = as_planned(dockets["a2"].report.flags), as_planned(known)
    assert real - tabled - {"help"} == set()
    assert tabled - real == set()
