"""ASGI middleware that asks for an API key on every route but /health. Managed by npuops.ascend.

vLLM's own --api-key guards only some routes, and shows in `ps`. The keys are read from a file at each request,
so that changing them needs no restart.
"""

from __future__ import annotations

import hmac
import json
import os
from typing import Any

_REFUSAL = b'{"error": {"message": "A valid API key is needed.", "type": "authentication_error", "code": 401}}'


class RequireKey:
    def __init__(self, app: Any) -> None:
        self._app = app
        self._keys_file = os.environ["NPUOPS_KEYS_FILE"]

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] == "lifespan" or self._is_allowed(scope):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            headers = [(b"content-type", b"application/json"), (b"www-authenticate", b"Bearer")]
            await send({"type": "http.response.start", "status": 401, "headers": headers})
            await send({"type": "http.response.body", "body": _REFUSAL})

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
