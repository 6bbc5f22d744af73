"""Plan a host: say what to look at, then turn the facts into an order for each service."""

from __future__ import annotations

from typing import Any

from ...module_utils._errors import AscendError
from ...module_utils._npu import occupancy
from ...module_utils._npu.families import UNSUPPORTED
from ...module_utils._service.store import RUNNING_PHASES
from ...module_utils._text import listing
from . import changes, container, driver, host_paths, images, origins
from .cards import Cards
from .notes import Notes
from .python_env import environment_of
from .service_plan import ServicePlanner
from .settings import ServiceSettings, Settings

NEEDED_DISK_GIB = 1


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


def require_chips(settings: Settings, facts: dict[str, Any]) -> None:
    npus = facts["npus"]
    if "error" in npus:
        missing = driver.missing_without_npu_smi(_image_os(settings, facts), facts)
        also = [f"Also missing: {listing(missing)}."] if missing else []
        raise AscendError("\n".join([npus["error"], *also]), npus["cause"])
    if npus["family"] == UNSUPPORTED:
        raise AscendError(
            f"This host's chips ({listing(sorted({each['name'] for each in npus['devices']}))}) are not supported by "
            "vllm-ascend, which needs an A2 (910B1 to 910B4), A3, 310P or 950. Deploy on another host.",
            "unsupported",
        )


def _image_os(settings: Settings, facts: dict[str, Any]) -> str:
    return next((images.preferred_os(each, facts["host"]) for each in settings.services), "ubuntu")


def _missing_files(settings: Settings, facts: dict[str, Any]) -> list[str]:
    if all(service.runtime == "python" for service in settings.services):
        return []  # nothing is mounted
    return driver.files_for(facts["npus"]["form_factor"], _image_os(settings, facts), facts).missing


def plan_driver(settings: Settings, facts: dict[str, Any]) -> dict[str, Any]:
    require_chips(settings, facts)
    npus = facts["npus"]
    missing = [f"/dev/davinci{each['index']}" for each in npus["devices"] if not each["node"]]
    missing += _missing_files(settings, facts)
    return {"blockers": driver.blockers(npus["form_factor"], missing), "warnings": []}


def plan_images(settings: Settings, facts: dict[str, Any]) -> dict[str, Any]:
    """For a host that is prepared before any model is named."""
    require_chips(settings, facts)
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
        _require_runtime(service, settings)
    if started:
        require_chips(settings, facts)
    planner = _HostPlanner(settings, facts, person)
    # Named cards and kept ones are settled before the plan chooses any.
    for service in sorted(started, key=lambda each: (each.devices is None, each.name not in facts["claims"])):
        planner.add(service)
    orders = [planner.orders.get(service.name) or planner.end(service) for service in settings.services]
    records = [order["record"] for order in orders if "record" in order]
    return {
        "blockers": list(dict.fromkeys(planner.blockers + (host_blockers(started, facts) if started else []))),
        "warnings": planner.warnings + _host_warnings(settings, facts),
        "pulls": sorted(planner.pulls),
        "fetches": planner.fetches,
        "services": [record["plan"] for record in records],
        "orders": orders,
    }


def _require_runtime(service: ServiceSettings, settings: Settings) -> None:
    of_containers = {
        "image": service.image,
        "mounts": service.mounts,
        "docker_args": service.docker_args.words,
        "network": service.network == "bridge",
    }
    misplaced = [f"vllm_{name}" for name, value in of_containers.items() if value]
    if service.runtime == "container" and (settings.supervisor != "systemd" or service.python_env):
        fault = "vllm_python_env, and any vllm_supervisor but systemd, need vllm_runtime=python."
    elif service.runtime == "python" and not service.python_env:
        fault = "vllm_runtime is python. Set vllm_python_env to the venv or conda environment that has vllm-ascend."
    elif service.runtime == "python" and misplaced:
        fault = f"vllm_runtime is python, so there is no container for {listing(misplaced)}. Unset that."
    else:
        return
    raise AscendError(fault, "bad_input")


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
            self._facts["npus"]["form_factor"], _missing_files(self._settings, self._facts)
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


def host_blockers(started: list[ServiceSettings], facts: dict[str, Any]) -> list[str]:
    host, docker = facts["host"], facts["docker"]
    blockers = []
    # A plan needs no root, and the deploy will have it.
    in_containers = [service for service in started if service.runtime == "container"]
    if in_containers and "error" in docker and (host["root"] or docker["cause"] != "docker_denied"):
        blockers.append(docker["error"])
    if not host["systemd"] and facts["store"]["supervisor"] != "scripts":
        blockers.append("systemd is not running on the host. Set vllm_supervisor=scripts and vllm_runtime=python.")
    if host["free_bytes"] < NEEDED_DISK_GIB * 2**30:
        cramped = [each for each in started if not each.force and not facts["services"][each.name]["proven"]]
        blockers += [
            f"Too little disk: {facts['store']['home']} has {host['free_bytes'] / 2**30:.2f} GiB free, "
            f"and caches and logs need {NEEDED_DISK_GIB}. Free some, or set vllm_force=true to try anyway."
        ] * bool(cramped)
    for service in started:
        name = container.name_of(service)
        state = facts["services"][service.name]
        if state["unit_is_foreign"]:
            what = f"{state['unit_path']}, or the folder for the service {service.name},"
            blockers.append(f"{what} exists and is not this collection's. Set another vllm_name.")
        if any(each["name"] == name and each["service"] != service.name for each in docker.get("containers", [])):
            blockers.append(f"A container called {name} exists and is not this collection's. Set another vllm_name.")
    return blockers


def _host_warnings(settings: Settings, facts: dict[str, Any]) -> list[str]:
    strays = [
        f"{name} ({state['proven']['served_names'][0]}, of {state['proven']['owner']})"
        for name, state in facts["services"].items()
        if state["proven"] and name not in settings.inventory_names
    ]
    warnings = [f"On this host but not in the inventory, and left alone: {listing(strays)}."] if strays else []
    if facts["docker"].get("cause") == "docker_denied" and settings.supervisor == "systemd":
        warnings.append(
            "This user cannot see Docker's images or idle containers, so a deploy may choose otherwise. Add -b."
        )
    return warnings
