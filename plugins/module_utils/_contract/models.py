"""Models: their files, and where they come from."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import NotRequired, TypedDict, final

    from .causes import Cause
    from .json_types import Json, JsonObject

    class Quantization(TypedDict):
        method: str
        scheme: str | None
        schemes: list[str]
        source: str | None

    class QuantizationDetails(TypedDict):
        group_size: int
        is_block_wise: bool
        leaves_vision_out: bool
        quantizes_cache: bool  # to C8, in a model without latent attention
        quantizes_vision: bool  # by ModelSlim's description

    class Problem(TypedDict):
        cause: Cause
        message: str

    class ChatTemplate(TypedDict):
        present: bool
        tools: bool
        always_thinks: bool

    class WeightSizes(TypedDict):
        weights_bytes: int
        expert_bytes: int
        sharded_tp: int | None
        has_mtp: bool

    class ModelFiles(WeightSizes):
        """One servable folder. The module model_quant_detect documents each key."""

        path: str
        architecture: str | None
        quantization: Quantization
        serve_args: list[str]
        problems: list[Problem]
        quantization_details: QuantizationDetails
        config: JsonObject
        fingerprint: str | None
        chat_template: ChatTemplate | None
        sentence_transformer: bool
        max_seq_length: Json
        link_targets: list[str]
        small_files: list[str] | None  # None: only its config.json is known
        absent_part: NotRequired[str]  # the repository's folder that has to be fetched first

    class Origin(TypedDict):
        """Where a model that the host lacks comes from. It has no secret."""

        sources: list[tuple[str, str]]  # each with its kind and its URL or folder
        repository: str
        revision: str | None
        destination: str
        exact: bool  # a folder of the same name elsewhere will not do
        key: str

    class Listing(TypedDict):
        source: str
        files: dict[str, int]

    @final
    class ModelLocation(TypedDict):
        source: str  # the model's folder, or the repository above its splits
        folders: list[str]  # the servable ones that the host has
        unfetched: list[ModelFiles]  # the servable ones that are only listed so far
        not_found: str  # why the search failed, if the model is to be fetched
