"""Measure the deployed services, and write the page that compares their releases."""

from __future__ import annotations

import datetime
import json
from typing import TYPE_CHECKING, cast

from ....module_utils._contract.errors import AscendError
from ....module_utils._store.records import is_side, is_worker
from ....module_utils._store.store import Store
from ....module_utils._system.files import list_directory, read_json
from ....module_utils._system.text import redact
from ..._output import reports, views
from ..._plan.topology import topology
from ..._settings.settings import ServiceSettings, Settings
from ..common import reading
from ..common.following import run_job
from ..common.workflow import Result, Workflow
from . import bench_page, benchmark

if TYPE_CHECKING:
    from ....module_utils._contract.records import Record
    from .types import Point, Run

_NOT_MEASURED = dict.fromkeys(("median_ttft_ms", "p99_ttft_ms", "median_tpot_ms", "p99_tpot_ms"))


class Bench(Workflow):
    def run(self) -> Result:
        settings = self.settings
        if not settings.services:
            self.no_such_service(self.variables["vllm_name"], settings.inventory_names)
        host = reading.read_host(self, settings, with_engines=False)
        for wanted in settings.services:
            states = [host["instances"][each] for each in topology.deployed_ids(wanted.name, host["instances"])]
            records = [each["proven"] for each in states if each["proven"] and each["status"].get("phase") == "serving"]
            if len(records) < len(states):
                raise AscendError(f"The service {wanted.name} is not serving. Deploy or start it first.", "absent")
            for record in (each for each in records if not is_worker(each) and not is_side(each)):
                if any(check["kind"] in ("embedding", "rerank") for check in record["checks"]):
                    self.warn(f"The service {wanted.name} generates no tokens, so it is not measured.")
                else:
                    self._measure(settings, wanted, Store.of(host["store"]), record, records)
        return {"changed": True}

    def _measure(
        self, settings: Settings, wanted: ServiceSettings, store: Store, record: Record, others: list[Record]
    ) -> None:
        instance = store.instance(record["name"])
        engine = benchmark.through_router(others) if record["role"] == "router" else record
        key, stem = f"bench-{instance.id}", reports.file_name(f"{self.host}-{instance.id}-{record['id']}")
        traces = None
        if wanted.profile and engine is record:
            benchmark.traces_folder(record)
            traces = self.call("_exchange", name=key, expected={"traces.tar.gz": 0})["folder"] + "/traces.tar.gz"
        state = run_job(
            self, key, benchmark.script(settings, store.instance(engine["name"]), engine, traces), {}, instance.id
        )
        if not state["ok"]:
            log = [f"  | {line[:240]}" for line in state["lines"][-15:] if not line.startswith("result: ")]
            raise AscendError(
                redact("\n".join(["`vllm bench serve` failed. Check vllm_bench_args.", *log]), wanted.secrets), "bench"
            )
        results = [json.loads(line.removeprefix("result: ")) for line in state["lines"] if line.startswith("result: ")]
        points = [
            cast("Point", {**_NOT_MEASURED, **result, "concurrency": each})
            for each, result in zip(settings.bench_concurrency, results, strict=True)
        ]
        now = datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%d %H:%M:%S UTC")
        run = {
            "format": 1,
            "host": self.host,
            "measured_at": now,
            "points": points,
            **benchmark.describe(settings, engine, record),
        }
        with reports.locked(settings.report_dir, "bench") as folder:
            folder.write(f"{stem}.json", json.dumps(run, indent=1))
            runs = [
                cast("Run", read_json(folder.path(name)))
                for name in list_directory(folder.root)
                if name.endswith(".json")
            ]
            folder.write("index.html", bench_page.page(runs))
        lines = [f"{self.host}: {instance.id}, release {record['id']}", *views.columns(bench_page.rows(points))]
        if traces:
            self.task.get(traces, folder.path(f"{stem}-traces.tar.gz"))
            self.call("_exchange", name=key)
            lines.append(f"  The traces are in {folder.path(stem)}-traces.tar.gz")
        self.say("\n".join([*lines, f"  The page is {folder.path('index.html')}"]))
