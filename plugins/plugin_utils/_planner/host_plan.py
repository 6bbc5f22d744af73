"""Plan a host: say what to look at, then turn the facts into an order for each service."""

from __future__ import annotations

from typing import Any

from ...module_utils._errors import AscendError
from ...module_utils._npu import occupancy
from ...module_utils._service.store import RUNNING_PHASES
from ...module_utils._text import listing
from . import changes, driver, host_paths, images, origins, readiness
from .cards import Cards
from .notes import Notes
from .python_env import environment_of
from .service_plan import ServicePlanner
from .settings import ServiceSettings, Settings


def wishes(settings: Settings, salt: str, with_models: bool = True) -> dict[str, Any]:
    started = [service for service in settings.services if service.state == "started"]
    named = [service for service in started if service.image]
    return {
        "npu_smi": settings.npu_smi,
        "salt": salt,
        "services": [service.name for service in settings.services],
        "models": {
            each.name: {"wanted": each.model, "origin": origins.origin_of(each)}
            for each in started
            if with_models and each.model and not each.plan_config
        },
        "python_envs": sorted({each.python_env for each in started if each.runtime == "python" and each.python_env}),
        "model_paths": settings.model_paths + [service.model_dir for service in started],
        "paths": sorted({path for service in started for path in host_paths.to_look_at(service)}),
        "driver_paths": driver.paths_to_look_at(),
        "images": [service.image for service in named],
        "custom_images": [each.image for each in named if not images.is_official(each.image or "", each)],
        "versions": [service.version for service in started if service.version],
    }


def plan_driver(settings: Settings, facts: dict[str, Any]) -> dict[str, Any]:
    readiness.require_chips(settings, facts)
    npus = facts["npus"]
    missing = [f"/dev/davinci{each['index']}" for each in npus["devices"] if not each["node"]]
    missing += readiness.missing_files(settings, facts)
    return {"blockers": driver.blockers(npus["form_factor"], missing), "warnings": []}


def plan_images(settings: Settings, facts: dict[str, Any]) -> dict[str, Any]:
    """For a host that is prepared before any model is named."""
    readiness.require_chips(settings, facts)
    notes = Notes(any(service.force for service in settings.services))
    chosen = [images.Chooser(each, facts, notes).choose(None, lambda _release: True) for each in settings.services]
    docker = [facts["docker"]["error"]] if "error" in facts["docker"] else []
    return {
        "blockers": list(dict.fromkeys(plan_driver(settings, facts)["blockers"] + docker + notes.blockers)),
        "warnings": notes.warnings,
        "pulls": sorted({image.reference for image in chosen if not image.details}),
        "services": [
            {"name": each.name, "image": image.reference} for each, image in zip(settings.services, chosen, strict=True)
        ],
        "orders": [],
    }


def plan_weights(settings: Settings, facts: dict[str, Any], person: str) -> dict[str, Any]:
    """As for an empty host: cards that are busy today do not keep weights from being fetched for tomorrow."""
    services = {name: {**state, "proven": None} for name, state in facts["services"].items()}
    empty = {**facts, "busy": [], "claims": {}, "services": services, "host": {**facts["host"], "listening": []}}
    whole = plan(settings, empty, person)
    return {**whole, "orders": [], "warnings": [], "pulls": whole["pulls"] if whole["fetches"] else []}


def plan(settings: Settings, facts: dict[str, Any], person: str) -> dict[str, Any]:
    started = [service for service in settings.services if service.state == "started"]
    for service in started:
        readiness.require_runtime(service, settings)
    if started:
        readiness.require_chips(settings, facts)
    planner = _HostPlanner(settings, facts, person)
    # Named cards and kept ones are settled before the plan chooses any.
    for service in sorted(started, key=lambda each: (each.devices is None, each.name not in facts["claims"])):
        planner.add(service)
    orders = [planner.orders.get(service.name) or planner.end(service) for service in settings.services]
    records = [order["record"] for order in orders if "record" in order]
    return {
        "blockers": list(
            dict.fromkeys(planner.blockers + (readiness.host_blockers(started, facts) if started else []))
        ),
        "warnings": planner.warnings + readiness.host_warnings(settings, facts),
        "pulls": sorted(planner.pulls),
        "fetches": planner.fetches,
        "services": [record["plan"] for record in records],
        "orders": orders,
    }


class _HostPlanner:
    def __init__(self, settings: Settings, facts: dict[str, Any], person: str) -> None:
        self._settings, self._person = settings, person
        self._leaving = [service.name for service in settings.services if service.state == "absent"]
        self._claims = {name: claim for name, claim in facts["claims"].items() if name not in self._leaving}
        freed = [port for name in self._leaving for port in facts["claims"].get(name, {}).get("ports", [])]
        listening = [port for port in facts["host"]["listening"] if port not in freed]
        self._facts = {**facts, "host": {**facts["host"], "listening": listening}}
        self.orders: dict[str, dict[str, Any]] = {}
        self.pulls: set[str] = set()
        self.fetches: list[dict[str, Any]] = []
        self.blockers: list[str] = []
        self.warnings: list[str] = []

    def add(self, service: ServiceSettings) -> None:
        label = f"Service {service.name}: " if len(self._settings.inventory_names) > 1 else ""
        if self._facts["models"].get(service.name, {}).get("variants") == []:
            self._add_unlisted(service)
            return
        running = self._facts["services"][service.name]["status"].get("phase") in RUNNING_PHASES
        try:
            order, notes, cards = self._attempt(service, share=running)
            if cards.intruded and order["operation"] == "deploy":
                # It may go on beside an intruder, but could not start again there.
                order, notes, cards = self._attempt(service, share=False)
        except AscendError as error:
            raise AscendError(f"{label}{error}", error.cause) from None
        if cards.intruded:
            notes.warnings.append(f"Somebody else is on its cards. {occupancy.describe_busy(cards.intruded)}")
        before = self._claims.get(service.name, {})
        self._claims[service.name] = {key: before.get(key, []) + order["record"][key] for key in ("cards", "ports")}
        self.orders[service.name] = order
        image = order["record"]["image"]
        self.pulls.update([image["reference"]] if image and not image["id"] else [])
        if order["absent_part"] is not None:
            self._add_fetch(service, order["absent_part"], image and image["reference"])
        self.blockers += notes.blockers
        self.warnings += [label + warning for warning in notes.warnings]

    def _add_unlisted(self, service: ServiceSettings) -> None:
        """Nothing is known of its model yet, so all that can be planned is to ask the source."""
        image = self._image_with_clients(service) if service.runtime == "container" else None
        sources = listing((url for _kind, url in self._add_fetch(service, None, image)["sources"]), "or")
        why = f"{service.model} is not on the host; it is planned once {sources} has listed it"
        self.warnings.append(f"{why}.")
        self.orders[service.name] = {"name": service.name, "operation": "fetch", "why": why, "diff": []}

    def _image_with_clients(self, service: ServiceSettings) -> str:
        notes, proven = Notes(service.force), self._facts["services"][service.name]["proven"] or {}
        image = images.Chooser(service, self._facts, notes).choose(proven.get("image"), lambda _release: True)
        self.pulls.update([] if image.details else [image.reference])
        self.blockers += driver.blockers(
            self._facts["npus"]["form_factor"], readiness.missing_files(self._settings, self._facts)
        )
        self.blockers += notes.blockers
        return image.reference

    def _add_fetch(self, service: ServiceSettings, part: str | None, image: str | None) -> dict[str, Any]:
        origin = origins.origin_of(service) or {}
        not_found = self._facts["models"][service.name].get("not_found", "")
        python = (
            self._facts["host"]["python"] if image else f"{environment_of(service, self._facts)['prefix']}/bin/python3"
        )
        order = {"origin": origin, "part": part, "image": image, "python": python}
        if not any(each["origin"] == origin and each["part"] == part for each in self.fetches):
            self.fetches.append({**order, "name": service.name, "not_found": not_found})
        return origin

    def _attempt(self, service: ServiceSettings, share: bool) -> tuple[dict[str, Any], Notes, Cards]:
        cards = Cards.seen_by(service.name, self._facts, self._claims, self._leaving, share)
        ports = {
            each.port: each.name
            for each in self._settings.services
            if each.port and each.state == "started" and not service.port
        }
        ports.update(
            {port: name for name, claim in self._claims.items() for port in claim["ports"] if name != service.name}
        )
        draft = ServicePlanner(service, self._facts, cards, ports).plan()
        return changes.order_for(draft, service, self._facts, self._person), draft.notes, cards

    def end(self, service: ServiceSettings) -> dict[str, Any]:
        state = self._facts["services"][service.name]
        if service.state == "absent":
            operation = "remove" if state["exists"] or state["unit"] else "keep"
        else:
            operation = "stop" if state["status"] or (state["enabled"] and state["unit"]) else "keep"
            if not state["proven"]:
                self.warnings.append(f"The service {service.name} is to be stopped, and was never deployed here.")
        gone = {"before_header": f"vllm-{service.name}.service", "before": state["unit"], "after": ""}
        why = f"vllm_state is {service.state}"
        return {"name": service.name, "operation": operation, "why": why, "diff": [gone] * (operation == "remove")}
