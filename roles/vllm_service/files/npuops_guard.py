"""ASGI middleware in front of vLLM's routes. Managed by npuops.ascend.

It asks for an API key on every route but /health: vLLM's own --api-key guards only some, and shows in `ps`.
And while the service drains, or its release is not proven yet, it sends clients to other replicas with 503.
Both are read from files at each request, so neither needs a restart.
"""

from __future__ import annotations

import hmac
import json
import os
from typing import Any

_REFUSALS = {
    401: ("A valid API key is needed.", "authentication_error", (b"www-authenticate", b"Bearer")),
    503: ("This replica is being updated.", "service_unavailable", (b"retry-after", b"5")),
}


async def _reply(send: Any, status: int, body: dict[str, Any], *headers: tuple[bytes, bytes]) -> None:
    await send(
        {"type": "http.response.start", "status": status, "headers": [(b"content-type", b"application/json"), *headers]}
    )
    await send({"type": "http.response.body", "body": json.dumps(body).encode()})


class Guard:
    def __init__(self, app: Any) -> None:
        self._app = app
        self._in_flight = 0
        self._keys_file = os.environ["NPUOPS_KEYS_FILE"]
        self._drain_file = os.path.join(os.path.dirname(self._keys_file), "draining")

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        status = None if scope["type"] == "lifespan" else self._refusal(scope)
        if status and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        elif status:
            message, kind, header = _REFUSALS[status]
            await _reply(send, status, {"error": {"message": message, "type": kind, "code": status}}, header)
        elif scope.get("path") == "/npuops/in-flight":
            await _reply(send, 200, {"in_flight": self._in_flight})
        else:
            is_work = scope.get("method") == "POST"
            self._in_flight += is_work
            try:
                await self._app(scope, receive, send)
            finally:
                self._in_flight -= is_work

    def _refusal(self, scope: dict[str, Any]) -> int | None:
        if not self._is_allowed(scope):
            return 401
        is_exempt = b"x-npuops-probe" in dict(scope["headers"]) or scope["path"].endswith("/metrics")
        return 503 if not is_exempt and os.path.exists(self._drain_file) else None

    def _is_allowed(self, scope: dict[str, Any]) -> bool:
        headers = dict(scope["headers"])
        if scope["path"] in ("/health", scope.get("root_path", "") + "/health"):
            return True
        if scope.get("method") == "OPTIONS" and {b"origin", b"access-control-request-method"} <= set(headers):
            return True  # a browser's preflight carries no key, and vLLM's CORS layer answers it before any route
        try:
            with open(self._keys_file, encoding="utf-8") as file:
                keys = [key.encode() for key in json.load(file)["keys"]]
        except (OSError, ValueError, KeyError):
            return False
        scheme, _space, token = headers.get(b"authorization", b"").partition(b" ")
        offered = [token.strip() if scheme.lower() == b"bearer" else b"", headers.get(b"x-api-key", b"")]
        return not keys or any(hmac.compare_digest(each, key) for each in offered for key in keys)
