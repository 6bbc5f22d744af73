"""A file of prompts: the service that answers it, its requests, and its results in OpenAI's format."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import json
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ....module_utils._contract.errors import AscendError
from ....module_utils._system.files import decode, read_bytes
from ....module_utils._system.text import listing
from ..._settings.settings import Settings

if TYPE_CHECKING:
    from ....module_utils._contract.json_types import Json, JsonObject

_CHAT, _COMPLETIONS = "/v1/chat/completions", "/v1/completions"
_NEEDED_FIELD = {
    _CHAT: "messages",
    _COMPLETIONS: "prompt",
    "/v1/embeddings": "input",
    "/v1/rerank": "documents",
    "/v1/score": "model",
}
_MOST_FAULTS_SHOWN = 5
_COMPLETION_TOKENS = 256  # that route's own default is 16


@dataclass(frozen=True)
class Item:
    line: int
    custom_id: str
    url: str | None  # None for a plain prompt, whose route depends on the model
    body: Json


def input_path(settings: Settings) -> str:
    if not settings.batch_input:
        raise AscendError("Set vllm_batch_input to a file of prompts on the controller.", "bad_input")
    return os.path.abspath(os.path.expanduser(settings.batch_input))


def output_path(settings: Settings) -> str:
    stem = os.path.splitext(os.path.basename(input_path(settings)))[0]
    path = os.path.abspath(os.path.expanduser(settings.batch_output or f"{settings.report_dir}/{stem}.results.jsonl"))
    if os.path.realpath(path) == os.path.realpath(input_path(settings)) or os.path.isdir(path):
        raise AscendError(
            f"vllm_batch_output is {path}, which is the input or a folder. Name another file.", "bad_input"
        )
    return path


def as_transient(settings: Settings) -> Settings:
    """Return a service beside the inventory's, on free cards, that only its own host can reach."""
    if settings.cluster:
        raise AscendError("A batch runs on one host. Unset vllm_cluster, with -e vllm_cluster=.", "bad_input")
    if len(settings.services) != 1:
        raise AscendError("A batch runs one model. Pick one of vllm_services with vllm_name.", "bad_input")
    (service,) = settings.services
    name = "batch-" + hashlib.sha256(os.fsencode(f"{input_path(settings)} {service.model}")).hexdigest()[:8]
    on_busy = "select" if service.on_busy == "fail" else service.on_busy
    transient = dataclasses.replace(service.as_one_engine(name, on_busy), split=None)
    return dataclasses.replace(settings, services=[transient])


def read(path: str) -> list[Item]:
    """Read the file of prompts. Only a line feed ends a line, because a prompt may hold Unicode's other separators."""
    text = decode(read_bytes(path)).replace("\r\n", "\n")
    lines = [
        (number, line) for number, line in enumerate(text.split("\n" if "\n" in text else "\r"), 1) if line.strip()
    ]
    if not lines:
        raise AscendError(f"{path} has no prompt. Write one on each line.", "bad_input")
    if not path.lower().endswith((".jsonl", ".json")) and not lines[0][1].lstrip().startswith('{"'):
        return [Item(number, f"line-{number}", None, line.strip()) for number, line in lines]
    items: dict[str, Item] = {}
    faults = []
    for number, line in lines:
        try:
            item = _request(number, line)
            if item.custom_id in items:
                raise ValueError(f"has the custom_id of line {items[item.custom_id].line}")
            items[item.custom_id] = item
        except ValueError as error:
            faults.append(f"Line {number} {error}.")
    if faults:
        more = [f"And {len(faults) - _MOST_FAULTS_SHOWN} more."] if len(faults) > _MOST_FAULTS_SHOWN else []
        head = f"{path} is not in OpenAI's batch format, with one request on each line. Mend it:"
        raise AscendError("\n  ".join([head, *faults[:_MOST_FAULTS_SHOWN], *more]), "bad_input")
    return list(items.values())


def _request(number: int, line: str) -> Item:
    try:
        request = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"is not JSON ({error.msg}, at column {error.colno})") from None
    except RecursionError:
        raise ValueError("is nested hundreds of levels deep") from None
    if not isinstance(request, dict) or not isinstance(request.get("body"), dict):
        raise ValueError('has no "body" object')
    url, body = request.get("url", _CHAT), request["body"]
    if not isinstance(url, str) or url not in _NEEDED_FIELD:
        raise ValueError(f"has a url other than {listing(_NEEDED_FIELD, 'or')}")
    if not body.get(_NEEDED_FIELD[url]):
        raise ValueError(f'has no "{_NEEDED_FIELD[url]}" in its body')
    if body.get("stream"):
        raise ValueError("asks for a stream, which a batch cannot give")
    return Item(number, str(request.get("custom_id", f"line-{number}")), url, body)


def request_for(item: Item, kind: str, options: JsonObject) -> JsonObject:
    """Return the request for one line. `kind` is that of the model."""
    if kind == "rerank" and not item.url:
        raise AscendError("A rerank model takes no plain prompts. Use OpenAI's batch format.", "bad_input")
    plain: dict[str, tuple[str, JsonObject]] = {
        "completion": (
            _COMPLETIONS,
            {"prompt": item.body, "max_tokens": options.get("max_tokens", _COMPLETION_TOKENS)},
        ),
        "embedding": ("/v1/embeddings", {"input": item.body}),
    }
    url, body = (
        (item.url, item.body)
        if item.url
        else plain.get(kind, (_CHAT, {"messages": [{"role": "user", "content": item.body}]}))
    )
    return {
        "line": item.line,
        "url": url,
        "body": {**options, **body, **({"stream": False} if "stream" in options else {})},
    }


def answers_in(text: str) -> dict[int, JsonObject]:
    """Return the host's results by line. One that an interruption cut off is asked again."""
    answers = {}
    for line in text.split("\n"):
        with contextlib.suppress(ValueError):
            answer = json.loads(line)
            answers[answer["line"]] = answer
    return answers


def result_for(item: Item, answer: JsonObject) -> JsonObject:
    body, is_ok = answer["body"], answer["status_code"] == 200
    choice = (body.get("choices") or [{}])[0]
    error = body["error"] if isinstance(body.get("error"), dict) else body
    return {
        "id": f"batch_req_{item.line}",
        "custom_id": item.custom_id,
        "text": choice.get("text") or choice.get("message", {}).get("content"),
        "response": {"status_code": answer["status_code"], "request_id": body.get("id"), "body": body},
        "error": None if is_ok else {"code": str(answer["status_code"]), "message": str(error.get("message") or error)},
    }
