"""The stand-in's HTTP API. POST /lab/<behaviour> makes it misbehave from then on."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import json
import os
import re
import socket
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from . import transfer

Reply = tuple[int, Any]
_KNOWLEDGE = {"capital of France": "The capital of France is Paris.", "1+1": "1+1 = 2"}


class Api(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, args: argparse.Namespace, behaviour: str) -> None:
        super().__init__((args.host, args.port), Handler, bind_and_activate=False)
        self.args, self.behaviour, self.tokens = args, behaviour, 0
        self.transferred = 0
        self.streams: list[Handler] = []
        self.names = args.served_model_name or [args.model]
        self.middleware = []
        for name in args.middleware:
            module, _dot, attribute = name.rpartition(".")
            self.middleware.append(getattr(importlib.import_module(module), attribute))

    def answer(self, path: str, body: dict[str, Any]) -> Reply:
        if path.startswith("/lab/"):
            self.behaviour = path.removeprefix("/lab/")
            return 200, {}
        if path in ("/health", "/metrics", "/v1/models"):
            return 200, {"/health": "", "/metrics": self._metrics()}.get(
                path, {"data": [{"id": e} for e in self.names]}
            )
        if body.get("model", self.names[0]) not in self.names:
            return 404, {"error": {"message": f"The model `{body['model']}` does not exist."}}
        if path == "/tokenize":
            return 200, {"tokens": [len(word) for word in body["prompt"].split()]}
        pooling = {"/v1/embeddings": self._embed, "/v1/rerank": self._rerank}
        generating = {"/v1/chat/completions": self._chat, "/v1/completions": self._complete}
        route = (pooling if self.args.runner == "pooling" else generating).get(path)
        self.tokens += 10
        return route(body) if route else (404, {"detail": "Not Found"})

    def _metrics(self) -> str:
        moving = time.monotonic()
        samples = {
            "num_requests_running": len(self.streams) + (self.behaviour in ("stuck", "prefill", "overloaded")),
            "generation_tokens_total": moving if self.behaviour == "overloaded" else self.tokens,
            "prompt_tokens_total": self.tokens,
            "kv_cache_usage_perc": moving % 1000 / 1000 if self.behaviour == "prefill" else 0,
        }
        text = "".join(f'vllm:{name}{{engine="0",model_name="m"}} {float(each)}\n' for name, each in samples.items())
        return text + f'vllm:prompt_tokens_by_source_total{{source="external_kv_transfer"}} {self.transferred}\n'

    def _say(self, prompt: str) -> str:
        if self.behaviour == "noise":
            return "Paris" + "!" * 80
        if prompt.startswith("Repeat: "):
            return prompt.removeprefix("Repeat: ")
        return next((answer for topic, answer in _KNOWLEDGE.items() if topic in prompt), "I do not know.")

    def _complete(self, body: dict[str, Any]) -> Reply:
        return 200, {"choices": [{"text": self._say(body["prompt"]), "finish_reason": "stop"}]}

    def _chat(self, body: dict[str, Any]) -> Reply:
        message: dict[str, Any] = {"role": "assistant", "content": self._say(body["messages"][-1]["content"])}
        if body.get("tools"):
            if not self.args.enable_auto_tool_choice:
                return 400, {"error": {"message": '"auto" tool choice requires --enable-auto-tool-choice'}}
            function = {"name": body["tools"][0]["function"]["name"], "arguments": '{"city": "Beijing"}'}
            call = {"id": "call-1", "type": None if self.behaviour == "null_tool" else "function", "function": function}
            message = {"role": "assistant", "content": None, "tool_calls": [call]}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        who = {"id": f"port-{self.args.port}", "system_fingerprint": socket.gethostname()}
        tokens, asked = len(body["messages"][-1]["content"].split()), body.get("kv_transfer_params") or {}
        self.transferred += tokens if self.behaviour != "recompute" and transfer.pulls(self.args, asked) else 0
        cache = {"usage": {"prompt_tokens": tokens}, "kv_transfer_params": transfer.offer(self.args, asked)}
        return 200, {"choices": choices, "model": self.names[0], **who, **cache}

    def _vector(self, text: str) -> list[float]:
        buckets = [zlib.crc32(word.encode()) % 256 for word in re.findall(r"\w+", text.lower())]
        return [1.0 if self.behaviour == "noise" else float(buckets.count(at)) for at in range(256)]

    def _embed(self, body: dict[str, Any]) -> Reply:
        return 200, {"data": [{"index": at, "embedding": self._vector(text)} for at, text in enumerate(body["input"])]}

    def _rerank(self, body: dict[str, Any]) -> Reply:
        query = self._vector(body["query"])
        scores = [sum(x * y for x, y in zip(query, self._vector(text), strict=True)) for text in body["documents"]]
        return 200, {"results": [{"index": at, "relevance_score": score} for at, score in enumerate(scores)]}


class Handler(BaseHTTPRequestHandler):
    server: Api

    def do_GET(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(sent) if sent and self.headers.get_content_maintype() != "multipart" else {}
        refusal = self._middleware_refusal() or self._own_refusal()
        status, reply = (refusal, {}) if refusal else self.server.answer(self.path.partition("?")[0], body)
        if status == 200 and body.get("stream"):
            self._stream(reply)
            return
        if "lab_seconds" in body:
            print("took the slow request", flush=True)
            time.sleep(body["lab_seconds"])
        content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain" if isinstance(reply, str) else "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_OPTIONS = do_GET

    def _stream(self, reply: dict[str, Any]) -> None:
        """A word every quarter of a second."""
        self.server.streams.append(self)
        try:
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for word in re.findall(r"\S+ ?", reply["choices"][0]["message"]["content"]):
                chunk = {**reply, "created": int(time.time()), "choices": [{"index": 0, "delta": {"content": word}}]}
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
                time.sleep(0.25)
            self.wfile.write(b"data: [DONE]\n\n")
        finally:
            self.server.streams.remove(self)

    def _own_refusal(self) -> int | None:
        """vLLM's own check of a key covers only /v1."""
        key = os.environ.get("VLLM_API_KEY")
        return 401 if key and self.path.startswith("/v1") and self.headers["Authorization"] != f"Bearer {key}" else None

    def _middleware_refusal(self) -> int | None:
        """Drives the ASGI classes by hand; none of them really waits."""
        sent = []

        async def send(message: dict[str, Any]) -> None:
            sent.append(message)

        async def route(*_arguments: Any) -> None:
            pass

        app: Any = route
        for middleware in self.server.middleware:
            app = middleware(app)
        headers = [(name.lower().encode(), value.encode()) for name, value in self.headers.items()]
        with contextlib.suppress(StopIteration):
            app({"type": "http", "method": self.command, "path": self.path, "headers": headers}, None, send).send(None)
        return sent[0]["status"] if sent else None
