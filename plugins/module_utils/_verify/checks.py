"""Ask a served model questions, and judge the content of its answers."""

from __future__ import annotations

import json
import math
import re
from typing import TYPE_CHECKING, Callable

from .._contract.errors import AscendError
from .._system.http import Client
from .._system.text import listing, shorten
from . import transfer

if TYPE_CHECKING:
    from .._contract.checks import Answer, Answers, Check
    from .._contract.json_types import JsonObject


_QUESTION = "What is the capital of France?"
_ON_TOPIC = "Paris is the capital of France."
_OFF_TOPIC = "Stir the flour into the melted butter and bake for twenty minutes."
_WEATHER_TOOL = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "Get the current weather in a city.",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    },
}
_STUCK = re.compile(r"(.{1,12}?)\1{15,}", re.DOTALL)
_GARBLED = re.compile(r"[\ufffd\x00-\x08\x0e-\x1f]")


def prove(client: Client, served_names: list[str], checks: list[Check]) -> Answers:
    """Run the checks, and raise at the first that fails. With no `served_names`, the server's first model is asked."""
    status, _text = client.request("/health", timeout=10)
    if status != 200:
        raise AscendError(f"/health answered HTTP {status}.", "unhealthy")
    name = _served_name(client, served_names)
    answers = []
    for check in checks:
        try:
            answers.append(_KINDS[check["kind"]](client, name, check))
        except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
            message = f"The {check['kind']} check got a reply that is not in OpenAI's format ({error!r})."
            raise AscendError(message, "bad_answer") from None
    return {"served_name": name, "answers": answers}


def _served_name(client: Client, expected: list[str]) -> str:
    models = client.json("/v1/models").get("data")
    served = [str(each.get("id")) for each in models if isinstance(each, dict)] if isinstance(models, list) else []
    missing = [name for name in expected if name not in served]
    if missing or not served:
        raise AscendError(
            f"/v1/models lists {listing(served) or 'no model'}, not {listing(missing) or 'even one'}. "
            "Check vllm_served_name, and that this port belongs to the service.",
            "wrong_model",
        )
    return (expected or served)[0]


def _asked(path: str, body: JsonObject, prompt: str, answer: str) -> Answer:
    return {"path": path, "request": body, "prompt": prompt, "answer": shorten(answer, 300)}


def _chat(client: Client, model: str, check: Check) -> Answer:
    body = {"model": model, "messages": [{"role": "user", "content": check["prompt"]}], **check["options"]}
    answer = _text_of(client.json("/v1/chat/completions", body))
    judge(check, answer)
    return _asked("/v1/chat/completions", body, check["prompt"], answer)


def _text_of(reply: JsonObject) -> str:
    choice = reply["choices"][0]
    if "message" not in choice:
        return choice["text"]
    message = choice["message"]
    answer = message.get("content") or ""
    if choice.get("finish_reason") == "length" and not answer.strip():
        # A thinking model may spend every token on its reasoning, which then has to make sense.
        answer = message.get("reasoning") or message.get("reasoning_content") or ""
    return answer.rpartition("</think>")[2]


def _transfer(client: Client, model: str, check: Check) -> Answer:
    summary = transfer.prove(client, model, check, lambda reply: judge(check, _text_of(reply)))
    return _asked("/metrics", {}, "a long prompt, to see the cache move", summary)


def _completion(client: Client, model: str, check: Check) -> Answer:
    body = {"model": model, "prompt": check["prompt"], **check["options"]}
    answer = client.json("/v1/completions", body)["choices"][0]["text"]
    judge(check, answer)
    return _asked("/v1/completions", body, check["prompt"], answer)


def judge(check: Check, answer: str) -> None:
    expected = check["expect"]
    if not answer.strip():
        fault = "is empty"
    elif is_noise(answer):
        fault = "is noise"
    elif expected and not any(_contains(answer, each) for each in expected):
        fault = f"lacks {listing(map(repr, expected), 'or')}"
    else:
        return
    raise AscendError(f"The answer to {check['prompt']!r} {fault}: {shorten(answer, 200)!r}.", "bad_answer")


def _contains(answer: str, expected: str) -> bool:
    """Match whole words and numbers, so that `2` is not in `12`.

    Chinese has no spaces, so only ASCII makes a border.
    """
    before = r"(?<![a-z0-9])" if re.match(r"[a-z0-9]", expected, re.IGNORECASE | re.ASCII) else ""
    after = r"(?![a-z0-9])" if re.search(r"[a-z0-9]$", expected, re.IGNORECASE | re.ASCII) else ""
    return bool(re.search(before + re.escape(expected) + after, answer, re.IGNORECASE))


def is_noise(answer: str) -> bool:
    """Return whether the answer repeats one token or has stray bytes. Ruled lines and indentation do not count."""
    text = answer[:20_000]
    stuck = any(match.group(1).strip(" \t\n-=_*|:─") for match in _STUCK.finditer(text))
    return stuck or len(_GARBLED.findall(text)) > 2


def _tool(client: Client, model: str, check: Check) -> Answer:
    prompt = "What is the weather in Beijing right now? Use the tool."
    messages = [{"role": "user", "content": prompt}]
    body = {"model": model, "messages": messages, "tools": [_WEATHER_TOOL], "tool_choice": "auto", **check["options"]}
    message = client.json("/v1/chat/completions", body)["choices"][0]["message"]
    if not message.get("tool_calls"):
        fault = (
            f"The model made no tool call; it said {shorten(message.get('content') or '', 200)!r}. "
            "Check tool-call-parser in vllm_args, or set vllm_tools=false."
        )
        if check["required"]:
            raise AscendError(fault, "bad_answer")
        return {**_asked("/v1/chat/completions", body, prompt, "(no tool call)"), "warning": fault}
    call = message["tool_calls"][0]
    if not _is_well_formed(call):
        raise AscendError(f"The tool call is malformed: {shorten(json.dumps(call), 300)}.", "bad_answer")
    return _asked("/v1/chat/completions", body, prompt, f"get_weather({call['function']['arguments']})")


def _is_well_formed(call: JsonObject) -> bool:
    try:
        city = json.loads(call["function"]["arguments"])["city"]
        named = call["type"] == "function" and call["function"]["name"] == "get_weather"
        return named and all(isinstance(each, str) and each for each in (call["id"], city))
    except (KeyError, TypeError, ValueError):
        return False


def _embedding(client: Client, model: str, _check: Check) -> Answer:
    body = {"model": model, "input": [_QUESTION, _ON_TOPIC, _OFF_TOPIC]}
    rows = sorted(client.json("/v1/embeddings", body)["data"], key=lambda row: row["index"])
    question, on_topic, off_topic = (row["embedding"] for row in rows)
    summary = _ranked("similarity", _cosine(question, on_topic), _cosine(question, off_topic))
    return _asked("/v1/embeddings", body, _QUESTION, f"{len(question)} dimensions; {summary}")


def _cosine(left: list[float], right: list[float]) -> float:
    norms = math.sqrt(sum(x * x for x in left) * sum(x * x for x in right))
    return sum(x * y for x, y in zip(left, right)) / norms if norms else math.nan


def _rerank(client: Client, model: str, _check: Check) -> Answer:
    body = {"model": model, "query": _QUESTION, "documents": [_OFF_TOPIC, _ON_TOPIC]}
    scores = {row["index"]: row["relevance_score"] for row in client.json("/v1/rerank", body)["results"]}
    return _asked("/v1/rerank", body, _QUESTION, _ranked("score", scores[1], scores[0]))


def _ranked(measure: str, on_topic: float, off_topic: float) -> str:
    summary = f"{measure} {on_topic:.3f} for the matching text, {off_topic:.3f} for an unrelated one"
    if not on_topic > off_topic:  # written so that NaN fails
        raise AscendError(f"The model does not tell texts apart: {summary}.", "bad_answer")
    return summary


_KINDS: dict[str, Callable[[Client, str, Check], Answer]] = {
    "chat": _chat,
    "completion": _completion,
    "tool": _tool,
    "transfer": _transfer,
    "embedding": _embedding,
    "rerank": _rerank,
}
