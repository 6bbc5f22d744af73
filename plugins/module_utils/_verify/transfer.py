"""Show that the cache really moves between the engines of a split.

A broken transfer may answer 200 all the same: with noise, or by computing the prompt again.
"""

from __future__ import annotations

import dataclasses
import itertools
import re
import time
import uuid
from typing import TYPE_CHECKING, Callable

from .._contract.errors import AscendError
from .._system.http import Client

if TYPE_CHECKING:
    from .._contract.checks import Check
    from .._contract.json_types import JsonObject

_FILLER = "The sky is blue, the grass is green, and the river runs down to the sea. "
# Older releases have only the second.
_TRANSFERRED = (
    r'vllm:prompt_tokens_by_source_total\{[^}]*source="external_kv_transfer"[^}]*\}',
    r"vllm:external_prefix_cache_hits_total(?:\{[^}]*\})?",
)
_SECONDS_TO_COUNT = 10
_FOR_THE_PREFILLER = {
    "max_tokens": 1,
    "min_tokens": 1,
    "kv_transfer_params": {
        "do_remote_decode": True,
        "do_remote_prefill": False,
        **dict.fromkeys(("remote_engine_id", "remote_block_ids", "remote_host", "remote_port")),
    },
}


def prove(router: Client, model: str, check: Check, judge: Callable[[JsonObject], None]) -> str:
    """Ask every prefiller and every decoder once, as the router would, and then the router. Return a summary.

    Asking only the router would leave it to chance which engines get a request.
    """
    prefillers, decoders = (
        {name: dataclasses.replace(router, url=url) for name, url in check["engines"][side].items()}
        for side in ("prefill", "decode")
    )
    pairs = list(
        zip(itertools.cycle(prefillers), itertools.cycle(decoders), range(max(len(prefillers), len(decoders))))
    )
    for prefiller, decoder, _number in pairs:
        path, body = _request(model, check)
        try:
            filled = prefillers[prefiller].json(path, {**body, **_FOR_THE_PREFILLER})
            if not filled.get("kv_transfer_params"):
                raise AscendError("The prefiller did not say where its cache is.", "bad_answer")
            _ask(
                decoders[decoder],
                path,
                {**body, "kv_transfer_params": filled["kv_transfer_params"]},
                [decoders[decoder]],
                judge,
            )
        except AscendError as error:
            raise AscendError(f"The transfer from {prefiller} to {decoder} fails. {error}", error.cause) from None
    try:
        moved = _ask(router, *_request(model, check), list(decoders.values()), judge)
    except AscendError as error:
        raise AscendError(f"The transfer through the router fails. {error}", error.cause) from None
    return f"{moved}, and {len(prefillers)} prefill and {len(decoders)} decode engines passed"


def _request(model: str, check: Check) -> tuple[str, JsonObject]:
    """Return a prompt of several blocks. Its start is new, so no prefix cache has it."""
    text = f"Note {uuid.uuid4().int % 10**9}. {_FILLER * check['filler']}"
    if check["route"] == "chat":
        messages = [{"role": "user", "content": f"{text}\n\n{check['prompt']}"}]
        return "/v1/chat/completions", {"model": model, "messages": messages, **check["options"]}
    return "/v1/completions", {"model": model, "prompt": f"{text}\n\n{check['prompt']}", **check["options"]}


def _ask(
    client: Client, path: str, body: JsonObject, decoders: list[Client], judge: Callable[[JsonObject], None]
) -> str:
    before = _transferred(decoders)
    reply = client.json(path, body)
    judge(reply)
    tokens, deadline = reply["usage"]["prompt_tokens"], time.monotonic() + _SECONDS_TO_COUNT
    while True:
        moved = int(_transferred(decoders) - before)
        if moved >= tokens / 2:  # a connector may leave out the last block
            return f"{moved} of {tokens} prompt tokens came from the prefiller"
        if time.monotonic() > deadline:
            raise AscendError(
                f"The answer is right, but the decoder counts {moved} of {tokens} prompt tokens as transferred, so it "
                "has computed the prompt again. Check its log, /etc/hccn.conf, and that its statistics are on.",
                "bad_answer",
            )
        time.sleep(0.1)


def _transferred(decoders: list[Client]) -> float:
    text = "\n".join(each.request("/metrics", timeout=10)[1] for each in decoders)
    samples = (re.findall(rf"^{pattern} (\S+)$", text, re.MULTILINE) for pattern in _TRANSFERRED)
    return sum(map(float, next(filter(None, samples), [])))
