"""How a card's memory divides into weights, cache and reserve. docs/sizing.md has the method and its errors."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from .geometry import Geometry
from .knowledge import table
from .versions import Release

GIB = 2**30
BLOCK = 128
# Activations and the runtime's own memory: what logs usually show, and the generous figure that choices rest on.
USUAL_OVERHEAD_GIB = {"dense": 2.0, "split_moe": 4.0}
RESERVED_OVERHEAD_GIB = {"dense": 3.0, "split_moe": 5.0}
HOST_SHARE_GIB = 4.0  # where the NPU shares the host's RAM: the system, and vLLM's own processes


@dataclass(frozen=True)
class Parallel:
    tp: int = 1
    pp: int = 1
    dp: int = 1
    expert_parallel: bool = False


@dataclass(frozen=True)
class Cache:
    """The KV cache on one card."""

    geometry: Geometry
    parallel: Parallel
    element_bytes: int = 2
    state_bytes: int = 4

    @property
    def _layers(self) -> int:
        return math.ceil((self.geometry.layers - self.geometry.linear_layers) / self.parallel.pp)

    @property
    def _key_bytes(self) -> int:
        return max(1, self.geometry.kv_heads // self.parallel.tp) * self.geometry.head_dim * self.element_bytes

    @property
    def bytes_per_token(self) -> int:
        shape = self.geometry
        if shape.is_mla:  # the same on every rank; sparse-attention variants add an index
            width = shape.number("kv_lora_rank") + shape.number("qk_rope_head_dim") + shape.number("index_head_dim")
            return self._layers * width * self.element_bytes
        return self._layers * 2 * self._key_bytes

    @property
    def _state_blocks(self) -> int:
        """Blocks that each request of a hybrid model takes for its fixed state."""
        return math.ceil(self.geometry.linear_layers / (self.geometry.layers - self.geometry.linear_layers))

    @property
    def _block_tokens(self) -> int:
        """A hybrid model's blocks grow until the keys of one are as large as a linear layer's state."""
        if not self.geometry.linear_layers:
            return BLOCK
        values = self.geometry.linear_widths()[1] // self.parallel.tp
        state = values * self.geometry.number("linear_key_head_dim") * self.state_bytes
        return BLOCK * max(1, math.ceil(state / (BLOCK * self._key_bytes)))

    def blocks(self, gib: float) -> int:
        keys, values = self.geometry.linear_widths()
        taps = max(0, self.geometry.number("linear_conv_kernel_dim") - 1)
        convolution = self._layers * (2 * keys + values) // self.parallel.tp * taps * 2
        return max(0, int(gib * GIB // (self._block_tokens * self.bytes_per_token + convolution)))

    def concurrency(self, gib: float, length: int) -> float:
        return self.blocks(gib) / (math.ceil(length / self._block_tokens) + self._state_blocks)

    def logged_tokens(self, gib: float, length: int, release: Release) -> int:
        if self._state_blocks and not release.is_before(table("vllm")["hybrid_tokens_by_concurrency_since"]):
            return int(self.concurrency(gib, length) * length)
        return self.blocks(gib) // (1 + self._state_blocks) * self._block_tokens


def usable_gib(family: str, total_mb: int) -> float:
    """The total that torch reports, which the utilization is a share of."""
    hidden = next(gib for least, gib in table("chips")[family]["hidden_gib"] if total_mb >= least)
    return total_mb / 1024 - hidden


@dataclass(frozen=True)
class Budget:
    """One card of a service."""

    cache: Cache
    family: str
    release: Release
    total_gib: float
    utilization: float
    model_bytes: int
    expert_bytes: int = 0
    shares_host_memory: bool = False
    fixed_cache_gib: float | None = None

    @property
    def weights_gib(self) -> float:
        parallel = self.cache.parallel
        experts = self.expert_bytes / (parallel.dp if parallel.expert_parallel else 1)
        return (self.model_bytes - self.expert_bytes + experts) / (parallel.tp * parallel.pp) / GIB

    @property
    def has_cache(self) -> bool:
        return self.cache.geometry.is_sizable and not self.cache.geometry.is_encoder

    def overhead_gib(self, length: int, is_usual: bool = False) -> float:
        parallel = self.cache.parallel
        split_moe = self.cache.geometry.experts and parallel.tp * parallel.dp > 1
        mask = 2 * length**2 / GIB if table("chips")[self.family].get("square_mask") else 0
        overheads = USUAL_OVERHEAD_GIB if is_usual else RESERVED_OVERHEAD_GIB
        return overheads["split_moe" if split_moe else "dense"] + mask + HOST_SHARE_GIB * self.shares_host_memory

    def cache_gib(self, length: int, is_usual: bool = False) -> float:
        taken = self.weights_gib + self.overhead_gib(length, is_usual)
        if self.fixed_cache_gib:
            return min(self.fixed_cache_gib, self.total_gib - taken)
        halved_since = table("chips")[self.family].get("halves_cache_since")
        halved = halved_since and not self.release.is_before(halved_since)
        return (self.utilization * self.total_gib - taken) / (2 if halved else 1)

    def holds(self, length: int, requests: int) -> bool:
        gib = self.cache_gib(length)
        if not self.has_cache:
            return gib > 0
        return self.cache.concurrency(gib, length) * self.cache.parallel.dp >= max(requests, self.cache.parallel.dp)

    def longest(self, at_most: int, requests: int) -> int:
        """In steps of 1,024 tokens; 0 when not even that fits."""
        return next((length for length in range(at_most // 1024 * 1024, 0, -1024) if self.holds(length, requests)), 0)

    def prediction(self, length: int) -> dict[str, Any]:
        gib = max(0.0, self.cache_gib(length, is_usual=True)) if self.has_cache else 0.0
        return {
            "total_gib": round(self.total_gib, 2),
            "weights_gib": round(self.weights_gib, 2),
            "kv_cache_gib": round(gib, 2),
            "reserve_gib": round(max(0.0, self.total_gib - self.weights_gib - gib), 2),
            "kv_cache_tokens": self.cache.logged_tokens(gib, length, self.release) if self.has_cache else 0,
        }
