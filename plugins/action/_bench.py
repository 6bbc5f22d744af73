# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Measure the deployed services, and write the page that compares their releases."""

from __future__ import annotations

import datetime
import json
from typing import Any

from ..module_utils._errors import AscendError
from ..module_utils._files import list_directory, read_json
from ..module_utils._service.store import Service, Store, is_worker
from ..module_utils._text import redact
from ..plugin_utils import _bench_page, _planning, _reports, _views
from ..plugin_utils._action import Action
from ..plugin_utils._following import run_job
from ..plugin_utils._planner import benchmark
from ..plugin_utils._planner.settings import ServiceSettings, Settings


class ActionModule(Action):
    _supports_check_mode = False

    def act(self) -> dict[str, Any]:
        settings = self.settings()
        if not settings.services:
            self.no_such_service(self.variables()["vllm_name"], settings.inventory_names)
        facts = _planning.look(self, settings, with_engines=False)
        for wanted in settings.services:
            state = facts["services"][wanted.name]
            if state["status"].get("phase") != "serving":
                raise AscendError(f"The service {wanted.name} is not serving. Deploy or start it first.", "absent")
            if any(check["kind"] in ("embedding", "rerank") for check in state["proven"]["checks"]):
                self.warn(f"The service {wanted.name} generates no tokens, so it is not measured.")
            elif not is_worker(state["proven"]):
                self._measure(settings, wanted, Store(**facts["store"]).service(wanted.name), state["proven"])
        return {"changed": True}

    def _measure(self, settings: Settings, wanted: ServiceSettings, service: Service, record: dict[str, Any]) -> None:
        key, stem = f"bench-{service.name}", _reports.file_name(f"{self.host}-{service.name}-{record['id']}")
        traces = None
        if wanted.profile:
            benchmark.traces_folder(record)
            traces = self.call("_exchange", name=key, expected={"traces.tar.gz": 0})["folder"] + "/traces.tar.gz"
        state = run_job(self, key, benchmark.script(settings, service, record, traces), {}, service.name)
        if not state["ok"]:
            log = [f"  | {line[:240]}" for line in state["lines"][-15:] if not line.startswith("result: ")]
            raise AscendError(
                redact("\n".join(["`vllm bench serve` failed. Check vllm_bench_args.", *log]), wanted.secrets), "bench"
            )
        results = [json.loads(line.removeprefix("result: ")) for line in state["lines"] if line.startswith("result: ")]
        points = [
            {**result, "concurrency": each} for each, result in zip(settings.bench_concurrency, results, strict=True)
        ]
        now = datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%d %H:%M:%S UTC")
        run = {
            "format": 1,
            "host": self.host,
            "measured_at": now,
            "points": points,
            **benchmark.describe(settings, record),
        }
        with _reports.locked(settings.report_dir, "bench") as folder:
            folder.write(f"{stem}.json", json.dumps(run, indent=1))
            runs = [read_json(folder.path(name)) for name in list_directory(folder.root) if name.endswith(".json")]
            folder.write("index.html", _bench_page.page(runs))
        lines = [f"{self.host}: {service.name}, release {record['id']}", *_views.columns(_bench_page.rows(points))]
        if traces:
            self.get(traces, folder.path(f"{stem}-traces.tar.gz"))
            self.call("_exchange", name=key)
            lines.append(f"  The traces are in {folder.path(stem)}-traces.tar.gz")
        self.say("\n".join([*lines, f"  The page is {folder.path('index.html')}"]))
