import asyncio
import json
import runpy

from .support import ROOT


def test_the_guard_counts_requests_in_flight_and_turns_new_ones_away(tmp_path, monkeypatch):
    (tmp_path / "keys.json").write_text('{"keys": []}')
    monkeypatch.setenv("NPUOPS_KEYS_FILE", str(tmp_path / "keys.json"))

    async def story():
        finish = asyncio.Event()
        guard = runpy.run_path(str(ROOT / "roles/vllm_service/files/npuops_guard.py"))["Guard"](
            lambda *_: finish.wait()
        )

        async def ask(method, path, *headers):
            sent = asyncio.Queue()
            await guard({"type": "http", "method": method, "path": path, "headers": headers}, None, sent.put)
            return None if sent.empty() else (sent.get_nowait()["status"], json.loads(sent.get_nowait()["body"]))

        probe = ("GET", "/npuops/in-flight", (b"x-npuops-probe", b"1"))
        running = asyncio.create_task(ask("POST", "/v1/completions"))
        await asyncio.sleep(0)
        (tmp_path / "draining").touch()
        assert [(await ask(*each))[0] for each in (("POST", "/v1/completions"), ("GET", "/health"))] == [503, 503]
        assert await ask(*probe) == (200, {"in_flight": 1})
        finish.set()
        assert (await running, await ask("GET", "/metrics")) == (None, None)
        assert await ask(*probe) == (200, {"in_flight": 0})

    asyncio.run(story())
