"""Write a model folder whose weights are sparse files: `make-model FOLDER SHAPE [OPTIONS as JSON]`."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

# Layers, hidden size, heads, KV heads, intermediate size, and GB in 16 bits.
SHAPES = {
    "0.6B": (28, 1024, 16, 8, 3072, 1.2),
    "2B": (42, 2048, 16, 2, 6144, 5.0),
    "7B": (28, 3584, 28, 4, 18944, 15.2),
    "8B": (36, 4096, 32, 8, 12288, 16.4),
    "14B": (40, 5120, 40, 8, 17408, 29.5),
    "32B": (64, 5120, 64, 8, 25600, 65.5),
    "400B": (126, 16384, 128, 8, 53248, 810.0),
}
CHAT_TEMPLATE = "{% if tools %}<tools>{% endif %}{{ messages }}{% if add_generation_prompt %}assistant{% endif %}"


def write_shard(path: Path, tensors: dict[str, int]) -> None:
    header, offset = {}, 0
    for name, size in tensors.items():
        header[name] = {"dtype": "U8", "shape": [size], "data_offsets": [offset, offset + size]}
        offset += size
    encoded = json.dumps(header).encode()
    with path.open("wb") as file:
        file.write(len(encoded).to_bytes(8, "little") + encoded)
        file.truncate(8 + len(encoded) + offset)


def make_model(
    folder: Path,
    shape: str = "8B",
    scheme: str | None = None,
    ranks: int = 0,
    shards: int = 4,
    config: dict[str, Any] | None = None,
    template: str | None = CHAT_TEMPLATE,
    gigabytes: float | None = None,
    mtp: bool = False,
) -> Path:
    layers, hidden, heads, kv_heads, intermediate, size = SHAPES[shape]
    folder.mkdir(parents=True, exist_ok=True)
    base = {
        "architectures": ["Qwen3ForCausalLM"],
        "model_type": "qwen3",
        "torch_dtype": "bfloat16",
        "num_hidden_layers": layers,
        "hidden_size": hidden,
        "intermediate_size": intermediate,
        "vocab_size": 151936,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "head_dim": 128,
        "max_position_embeddings": 40960,
    }
    (folder / "config.json").write_text(json.dumps({**base, **(config or {})}))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": template}))
    names = [f"model-rank-{rank}-part-0.safetensors" for rank in range(ranks)]
    names = names or [f"model-{number:05}-of-{shards:05}.safetensors" for number in range(1, shards + 1)]
    tensors = {f"model.layers.{at}.mlp.up_proj.weight": name for at, name in enumerate(names)}
    total = (gigabytes or size * (0.6 if scheme else 1)) * 1e9
    for tensor, name in tensors.items():
        write_shard(folder / name, {tensor: int(total / len(names)), **({"mtp.fc.weight": 2} if mtp else {})})
    if not ranks:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": tensors}))
    if scheme:
        (folder / "quant_model_description.json").write_text(json.dumps(dict.fromkeys(tensors, scheme)))
    return folder


if __name__ == "__main__":
    make_model(Path(sys.argv[1]), sys.argv[2], **json.loads(sys.argv[3] if sys.argv[3:] else "{}"))
