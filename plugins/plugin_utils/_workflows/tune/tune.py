"""Find the settings that give the most throughput within the user's targets, by measuring on the host."""

from __future__ import annotations

import json
import os
import uuid
from typing import TYPE_CHECKING, cast

from ....module_utils._contract.errors import AscendError
from ....module_utils._store.names import rollout_id
from ....module_utils._store.records import orders_of
from ....module_utils._supervisor.measuring import SCRIPT
from ....module_utils._system.files import read_json
from ....module_utils._system.text import counted, shorten
from ..._output import reports, views
from ..._plan.digest import digest
from ..._plan.topology import topology
from ..bench import benchmark
from ..common.following import follow
from ..common.operating import Operator, user_of
from ..common.workflow import Result
from ..deploy.planning import Planner
from . import candidates, report, scoring
from .candidates import CandidatePlanner
from .search import Search

if TYPE_CHECKING:
    from ....module_utils._contract.json_types import JsonObject
    from ....module_utils._contract.orders import Order, Ticket
    from ....module_utils._contract.rollouts import Measuring
    from .types import Candidate, Purpose, Sample, Start, State

_REPEATS = 3
_LEAST_SECONDS = 1800  # that one start's measurements may take, whatever is left of the budget


class Tune(Operator):
    def run(self) -> Result:
        self._planner, settings = Planner(self, "tune"), self.settings
        self._service = self._planner.settings.services[0]
        self._targets = settings.tune_targets
        self._search = Search(
            candidates.baseline_of(self._service), candidates.recipe(), self._targets, settings.bench_concurrency[-1]
        )
        self._ruled_out: dict[str, str] = {}
        self._planned: list[Candidate] = []
        self._read_host()
        first = self._host.order_for(self._search.baseline)["record"]
        self._id = rollout_id(self._service.name) if self._service.split else first["name"]
        asked = [first["basis"], first["plan"]["env"], self._service.args, self._service.goal, self._service.devices]
        key = digest([*asked, self._targets, settings.bench_args, settings.bench_concurrency, first["model"]])
        self._stem = reports.file_name(f"{self.host}-{settings.services[0].name}-{key}")
        self._context = int(first["flags"]["--max-model-len"]) if first["flags"]["--max-model-len"].isdigit() else 0
        if self.check_mode:
            return {"changed": True}
        self._starts = self._resume()
        self._explore()
        self._repeat()
        self._clean_up()
        return self._report()

    def _read_host(self) -> None:
        _plan, facts = self._planner.plan(self._planner.read(), may_wait=True)
        self._host = CandidatePlanner(self._planner.settings, facts, user_of(self.settings))

    def _resume(self) -> list[Start]:
        """Return the starts of an earlier run of this search. The host has gone on with the last one by itself."""
        with reports.locked(self.settings.report_dir, "tune") as folder:
            path = folder.path(f"{self._stem}.json")
            self._starts = cast("State", read_json(path))["starts"] if os.path.exists(path) else []
        if self._starts and self._starts[-1]["seconds"] is None:
            start = self._starts.pop()
            (ticket,) = follow(
                self,
                [{"id": self._id, "awaits": "rollout" if self._service.split else "trial", "trial": start["trial"]}],
            )
            if "measured" in ticket:
                self._finish(start, ticket, self._seconds_per_start)
            self._read_host()
        if self._starts:
            self.say(f"{self.host}: going on after {counted(len(self._starts), 'start')}, from {path}")
        return self._starts

    @property
    def _seconds_left(self) -> float:
        return self.settings.tune_budget - sum(each["seconds"] or 0 for each in self._starts)

    @property
    def _seconds_per_start(self) -> float:
        return (self.settings.tune_budget - self._seconds_left) / max(1, len(self._starts))

    def _explore(self) -> None:
        """Climb, while the budget has room for one more start and for the two repeats."""
        while len(self._starts) < 2 or self._seconds_left >= 3 * self._seconds_per_start:
            found = next(filter(None, map(self._untried, self._search.candidates(self._starts))), None)
            if not found:
                return
            # The baseline runs twice, which gives a first measure of the noise.
            self._measure("search", *found, self.settings.bench_concurrency * (1 if self._starts else 2))

    def _untried(self, candidate: Candidate) -> tuple[Candidate, Order] | None:
        if candidate in self._planned:
            return None
        self._planned.append(candidate)
        try:
            order = self._host.order_for(candidate)
        except AscendError as error:
            self._ruled_out[candidate["change"]] = str(error)
            return None
        length = order["record"]["flags"]["--max-model-len"]
        if length.isdigit() and int(length) < self._context:
            self._ruled_out[candidate["change"]] = "It holds only a shorter context."
            return None
        tried = [each["knobs"]["command"] for each in self._starts]
        return None if candidates.knobs_of(order["record"])["command"] in tried else (candidate, order)

    def _repeat(self) -> None:
        """Start the winner and the baseline once more, and measure each at its best concurrency."""
        baseline, best = self._starts[0], self._search.best(self._starts)
        pairs: dict[Purpose, Start] = (
            {"baseline again": baseline, "winner again": best} if best and best is not baseline else {}
        )
        for purpose, start in pairs.items():
            score = scoring.score(start["samples"], self._targets)
            is_done = any(
                (each["purpose"], each["candidate"]) == (purpose, start["candidate"]) for each in self._starts
            )
            if score and not is_done:
                order = self._host.order_for(start["candidate"])
                self._measure(purpose, start["candidate"], order, [score.concurrency] * _REPEATS)

    def _measure(self, purpose: Purpose, candidate: Candidate, order: Order, levels: list[int]) -> None:
        record, began = order["record"], self.clock.now()
        # Only the first start may fall back. A later one is measured in that mode, or its failure is its result.
        mode = self._starts[0]["mode"] if self._starts else None
        if self._starts and candidate != self._search.baseline:
            record = {
                **record,
                "modes": ["eager"] if mode == "eager" and mode in record["modes"] else record["modes"][:1],
            }
        elif mode:
            record = {**record, "modes": [mode]}
        start: Start = {
            "purpose": purpose,
            "candidate": candidate,
            "knobs": candidates.knobs_of(record),
            "levels": levels,
            "trial": uuid.uuid4().hex,
            "samples": [],
            "mode": None,
            "failure": None,
            "seconds": None,
        }
        self._save([*self._starts, start])
        ticket = self._run_on_host({**order, "record": record, "trial": start["trial"]}, levels)
        if "cause" in ticket:  # the host refused the order, which says nothing of the candidate
            raise AscendError(f"{ticket['failure']} Run the playbook again to go on.", ticket["cause"])
        self._finish(start, ticket, self.clock.now() - began)
        self._read_host()

    def _run_on_host(self, order: Order, levels: list[int]) -> Ticket:
        seconds, store = int(max(self._seconds_left, _LEAST_SECONDS)), self._host.facts["store"]
        if "rollout" not in order:
            files = {**order["files"], SCRIPT: benchmark.tuning_script(self.settings, store, order["record"], levels)}
            return self.operate([{**order, "files": files, "measure_seconds": seconds}], self._planner.settings)[0]
        engine = benchmark.through_router([each["record"] for each in orders_of(order["rollout"])])
        measure: Measuring = {
            "script": benchmark.tuning_script(self.settings, store, engine, levels),
            "seconds": seconds,
        }
        return self.operate(
            [], self._planner.settings, [{**order["rollout"], "trial": order["trial"], "measure": measure}]
        )[0]

    def _finish(self, start: Start, ticket: Ticket, seconds: float) -> None:
        start["seconds"] = seconds
        if "measured" in ticket:
            results = map(json.loads, ticket["measured"]["results"])
            start["samples"] = [self._sample(*each) for each in zip(start["levels"], results, strict=True)]
            start["mode"] = ticket["measured"]["mode"]
        else:
            start["failure"] = shorten(" ".join(ticket["failure"].splitlines()[:2]), 200)
        self._starts.append(start)
        self._save(self._starts)
        _number, tried, _level, throughput, *_latencies, result = report.rows(self._starts, self._targets)[-1]
        figure = f"{throughput} tokens/s, " if throughput != "-" else ""
        self.say(f"{self.host}: start {len(self._starts)}, {tried}: {figure}{result}")

    def _sample(self, concurrency: int, result: JsonObject) -> Sample:
        prefix = f"p{self._targets['percentile']:g}"
        return {
            "concurrency": concurrency,
            "throughput": result["output_throughput"],
            "is_complete": result["completed"] == result["num_prompts"],
            "latencies_ms": {name: result[f"{prefix}_{name}_ms"] for name in ("ttft", "tpot")},
        }

    def _save(self, starts: list[Start]) -> None:
        state: State = {"format": 1, "starts": starts}
        with reports.locked(self.settings.report_dir, "tune") as folder:
            folder.write(f"{self._stem}.json", json.dumps(state, indent=1))

    def _clean_up(self) -> None:
        """Wait for a service that has made room, or remove the logs that the candidates have left."""
        name = self._id
        state = self._host.facts["instances"][name]
        if not state["proven"]:
            self.remove(topology.all_ids(self._service.name, self._host.facts["instances"]))
        elif state["enabled"]:
            outcome = self.outcome(self.operate([{"id": name, "operation": "start"}]))
            if outcome.get("failed"):
                self.warn(f"The service has not come back: {outcome['msg']}")

    def _report(self) -> Result:
        service, found = self.settings.services[0], report.verdict(self._starts, self._targets)
        lines = found.winner and report.inventory_lines(self.variables, service, found.winner)
        with reports.locked(self.settings.report_dir, "tune") as folder:
            title = f"Tuning {service.served_names[0]} on {self.host}"
            folder.write(f"{self._stem}.html", report.page(title, self._starts, self._targets, found, lines))
        page = folder.path(f"{self._stem}.html")
        said = [*views.columns(report.rows(self._starts, self._targets)), ""]
        said += [f"Ruled out, {change}: {shorten(why, 150)}" for change, why in self._ruled_out.items()]
        said += [found.text, *(["", "No service was changed. For the inventory:", "", lines] if lines else [])]
        self.say("\n".join([f"{self.host}:", *said, f"The page is {page}"]))
        if not any(each["samples"] for each in self._starts):
            os.remove(folder.path(f"{self._stem}.json"))  # so that the next run tries again
            raise AscendError(
                f"No candidate could be measured. The first {report.result_of(self._starts[0], None)}", "bench"
            )
        return {"changed": True, "page": page, "inventory": lines, "gain": found.gain}
