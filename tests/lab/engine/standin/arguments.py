"""The stand-in's command line. Like vLLM, it rejects a flag that it does not know."""

from __future__ import annotations

import argparse
import json

from . import ignored_flags

_SWITCHES = """async-scheduling enable-auto-tool-choice enable-chunked-prefill enable-expert-parallel enable-lora
enable-prefix-caching enforce-eager trust-remote-code headless"""
_NUMBERS = """api-server-count block-size data-parallel-rank data-parallel-rpc-port data-parallel-size-local
data-parallel-start-rank master-port max-model-len max-num-batched-tokens max-num-seqs node-rank seed"""
_SIZES = "data-parallel-size nnodes pipeline-parallel-size tensor-parallel-size"
_WORDS = """chat-template data-parallel-address distributed-executor-backend load-format mamba-ssm-cache-dtype
master-addr quantization reasoning-parser runner tokenizer-mode tool-call-parser"""
_OBJECTS = "additional-config compilation-config hf-overrides kv-transfer-config profiler-config speculative-config"


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="vllm", usage="vllm serve [model_tag] [options]")
    parser.add_argument("command", choices=["serve"])
    parser.add_argument("model")
    for name in (*_SWITCHES.split(), *ignored_flags.SWITCHES.split()):
        parser.add_argument(f"--{name}", action=argparse.BooleanOptionalAction)
    for names, kind, default in ((_NUMBERS, int, None), (_SIZES, int, 1), (_WORDS, str, None)):
        for name in names.split():
            parser.add_argument(f"--{name}", type=kind, default=default)
    for name in _OBJECTS.split():
        parser.add_argument(f"--{name}", type=json.loads, default={})
    for name in ignored_flags.WITH_VALUES.split():
        parser.add_argument(f"--{name}", nargs="*")
    parser.add_argument("--host", default="0.0.0.0")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--dtype", default="auto", choices=["auto", "bfloat16", "float16", "float32", "half"])
    parser.add_argument("--gpu-memory-utilization", type=float, default=0.92)
    parser.add_argument("--served-model-name", nargs="+")
    parser.add_argument("--lora-modules", nargs="+", default=[])
    parser.add_argument("--middleware", action="append", default=[])
    return parser.parse_args(words)
