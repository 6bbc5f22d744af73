"""The shapes of the tables. Each table's file explains its keys."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import NotRequired, TypedDict

    from ...module_utils._contract.json_types import Json, JsonObject

    class Bounds(TypedDict, total=False):
        since: str
        before: str

    class Condition(Bounds, total=False):
        families: list[str]
        types: list[str]
        name: str
        engines: list[str]
        traits: list[str]
        unless: list[str]

    class Rule(Condition):
        why: str
        args: NotRequired[JsonObject]
        env: NotRequired[dict[str, str]]

    class SpeedRule(Condition):
        why: str
        source: str
        group: str
        goals: NotRequired[list[str]]
        args: JsonObject

    class Speed(TypedDict):
        suspects: dict[str, str]
        rules: list[SpeedRule]

    class Recipe(Condition, total=False):
        tool_parser: str | None
        reasoning_parser: str | None
        kind: str
        context: int
        args: JsonObject
        request: JsonObject
        encodes_tools: bool
        needs_remote_code: bool
        is_built_in_since: str
        step_tokens: int
        makers: list[str]

    class QuantizationSupport(Bounds, total=False):
        schemes: list[str]
        scheme_pattern: str
        scheme_since: dict[str, str]
        model_types: list[str]
        any_block_wise_model_since: str
        is_loaded_in_16_bits: bool

    class HeadLimit(TypedDict):
        size: int
        since: str

    class Chip(TypedDict, total=False):
        hidden_gib: list[tuple[int, float]]
        soc_pattern: str
        soc_version: str
        since: str
        without: list[str]
        compressed_cache: dict[str, dict[str, int]]
        state_fills_keys_and_values: bool
        dtypes: list[str]
        context_limit: int
        square_mask: bool
        halves_cache_since: str
        most_graphs_with_tp: int
        no_mla: bool
        no_sparse_attention: bool
        widest_head: HeadLimit
        refused_packages: list[str]
        refused_args: list[str]
        refused_sizes: list[str]
        has_fp8: bool
        has_no_copies: bool
        wants_float_vision: bool
        tag_pattern: str
        longest_tried_context: int
        quantization: dict[str, QuantizationSupport]
        moe_only_schemes: list[str]

    class MountChoice(TypedDict):
        target: str
        sources: list[str]
        writable: NotRequired[bool]

    class Board(TypedDict, total=False):
        """What the container of one form factor needs."""

        title: str
        why: str
        image_suffix: str
        privileged: bool
        whole_cards: bool
        host_ipc: bool
        shares_host_memory: bool
        cpu_binding_needs_host_pids: bool
        shm_size: str
        nodes: list[str]
        optional_nodes: list[str]
        npu_smi: list[str]
        mounts: list[str | MountChoice]
        optional_mounts: list[str | MountChoice]
        mounts_by_image_os: dict[str, list[str | MountChoice]]

    class Stack(TypedDict):
        """What a version of vllm-ascend was built with."""

        vllm: str
        cann: NotRequired[str]
        torch: str
        torch_npu: str
        triton: str | None
        python: tuple[str, str]  # the lowest and the highest

    class ExtraIndex(Bounds):
        url: str
        cpu: NotRequired[str]

    class Pin(Bounds):
        requirement: str

    class Building(TypedDict):
        git: dict[str, str]
        conda_python: str
        conda_compilers: dict[str, list[str]]
        wheels_are_for: str
        left_out: list[str]
        extra_indexes: list[ExtraIndex]
        source_pins: list[Pin]
        advice: dict[str, str]

    class Router(TypedDict):
        version: str
        python: list[int]
        glibc: str
        wheels: dict[str, str]

    class Split(TypedDict):
        router: Router
        connectors: list[str]
        connector_since: str
        first_ports: dict[str, int]
        refused_settings: dict[str, str]
        pays_from_gib: int

    class MindSporeLaunch(TypedDict):
        since: str
        command: list[str]
        backend_variable: str
        needs_yaml: bool

    class MindSpore(TypedDict):
        image: str
        git: str
        newest: str
        refs: dict[str, str]
        build_options: dict[str, list[str]]
        launches: list[MindSporeLaunch]
        container: Board

    class Wrapper(TypedDict):
        options_with_value: list[str]
        why: NotRequired[str]

    class Shell(TypedDict):
        wrappers: dict[str, Wrapper]
        passed_over: list[str]
        left_out: dict[str, str]
        control_words: list[str]

    class Vllm(TypedDict):
        short_flags: dict[str, str]
        planned_flags: list[str]
        abbreviations: dict[str, str]
        switch_pattern: str
        switches_without_negation: list[str]
        repeated_flags: list[str]
        written_paths: list[str]
        read_paths: list[str]
        replacements: dict[str, str]
        obsolete: dict[str, str]
        served_architectures: dict[str, str]
        encoder_model_types: list[str]
        length_keys: list[str]
        sliding_windows_since: str
        new_cache_layout_since: str
        tokens_by_concurrency_since: str
        yarn_is_prescaled_since: str
        flashcomm1_is_optional_since: str
        graphs_may_block_since: str
        profiler_config_since: str

    class VariableSpec(TypedDict):
        description: str | list[str]
        default: NotRequired[Json]
        no_log: NotRequired[bool]
