"""Streaming clients for a gateway."""

import concurrent.futures
import contextlib
import threading
from collections.abc import Iterator, Mapping

import openai

from .hosts import Host

TEXT = "one two three four five six seven eight"
KEY = "sk-replicas-0123456789"


@contextlib.contextmanager
def steady_load(
    fleet: Mapping[str, Host], model: str = "Qwen3-8B", clients: int = 6, max_tokens: int = 64
) -> Iterator[list[tuple[str | None, str]]]:
    """Clients that never retry. Yields each request's replica and text, or its error."""
    url, transport = f"http://{fleet['atlas1'].address}:8080/v1", openai.DefaultHttpxClient(trust_env=False)
    client = openai.OpenAI(base_url=url, api_key=KEY, http_client=transport, max_retries=0, timeout=30)
    outcomes: list[tuple[str | None, str]] = []
    done = threading.Event()

    def stream() -> None:
        while not done.is_set():
            try:
                chunks = list(
                    client.chat.completions.create(
                        model=model,
                        messages=[{"role": "user", "content": f"Repeat: {TEXT}"}],
                        stream=True,
                        max_tokens=max_tokens,
                    )
                )
                outcomes.append(
                    (chunks[0].system_fingerprint, "".join(each.choices[0].delta.content or "" for each in chunks))
                )
            except Exception as error:
                outcomes.append((None, repr(error)))
                done.wait(0.2)

    with concurrent.futures.ThreadPoolExecutor(clients) as pool:
        for _client in range(clients):
            pool.submit(stream)
        try:
            yield outcomes
        finally:
            done.set()
    print(f"{len(outcomes)} requests")
