"""The engine inside somebody's running container."""

from __future__ import annotations

import dataclasses
from typing import Any

from ...module_utils._errors import AscendError
from ...module_utils._npu import occupancy
from ...module_utils._npu.smi import DEFAULT_DRIVER_DIR
from ...module_utils._processes import SERVICE_VARIABLE
from ...module_utils._service.store import Store
from ...module_utils._text import cards, listing
from . import driver
from .model import Model
from .python_env import PythonEnv
from .rendering import render
from .runtime import Enclosure
from .settings import ServiceSettings

_DOCKERS_DEFAULT_SHM = 64 * 2**20


def view(
    settings: ServiceSettings, facts: dict[str, Any], ports: dict[int, str]
) -> tuple[ServiceSettings, dict[str, Any]]:
    """The settings and the host as they are from inside the container. `ports` are other services'."""
    inside = facts["inside"][settings.name]
    if "error" in inside:
        raise AscendError(inside["error"], inside["cause"])
    container, devices = inside["container"], facts["npus"]["devices"]
    name, visible = container["name"], occupancy.visible_in(container, devices)
    indexes = [each["index"] for each in visible]
    if not visible or not set(settings.devices or []) <= set(indexes):
        has = f"only {cards(indexes)} of the host. Choose among those in vllm_devices" if visible else "no card"
        raise AscendError(
            f"The container {name} has {has}. The shell playbook makes one with others.", "unknown_device"
        )
    model = inside["model"]
    if "error" in model:
        model = {**model, "error": f"Inside the container {name}: {model['error']}"}
    listening = facts["host"]["listening"]
    if not container["host_network"]:
        published = _published(settings, container, facts["services"][settings.name]["proven"] or {}, ports)
        settings = dataclasses.replace(settings, listen=published["address"] or "0.0.0.0", port=published["port"])
        listening = [each["port"] for each in container["published"] if each["inside"] in inside["listening"]]
    return settings, {
        **facts,
        "host": {**facts["host"], "listening": listening},
        "npus": {**facts["npus"], "devices": visible},
        "busy": [card for card in occupancy.seen_from(name, facts["busy"], devices) if card["index"] in indexes],
        "docker": {
            **facts["docker"],
            "containers": [each for each in facts["docker"]["containers"] if each["name"] != name],
        },
        "models": {settings.name: model},
        "paths": inside["paths"],
    }


def _published(
    settings: ServiceSettings, container: dict[str, Any], proven: dict[str, Any], taken: dict[int, str]
) -> dict[str, Any]:
    by_port = {each["port"]: each for each in container["published"]}
    wanted = (
        [settings.port] if settings.port else [proven.get("port"), *(port for port in by_port if port not in taken)]
    )
    for port in wanted:
        if port in by_port:
            return by_port[port]
    raise AscendError(
        f"The container {container['name']} has its own network, and publishes {listing(by_port) or 'no port'}. "
        "Set vllm_port to a published port that is free, or use a container that has one.",
        "port_in_use",
    )


class InExistingContainer(PythonEnv):
    @property
    def _inside(self) -> dict[str, Any]:
        return self._facts["inside"][self._settings.name]

    @property
    def _container(self) -> dict[str, Any]:
        return self._inside["container"]

    def _find(self) -> tuple[dict[str, Any], str]:
        self._validate_mounts()
        return self._inside["environment"], f"in the container {self._container['name']}"

    def _validate_mounts(self) -> None:
        form, container = driver.form_of(self._facts), self._container
        missing = [path for path in form["nodes"] + form["mounts"] if path not in self._inside["driver_paths"]]
        missing += ["--privileged"] * (form["privileged"] and not container["privileged"])
        if missing:
            self._notes.blockers.append(
                f"The container {container['name']} lacks {listing(missing)}, which the {form['title']} needs. "
                "Docker cannot add that to a container. The shell playbook makes one that has it all."
            )
        if (container["shm_bytes"] or 2**40) <= _DOCKERS_DEFAULT_SHM:
            self._notes.warnings.append(
                f"The container {container['name']} has only Docker's default of 64 MB of shared memory. "
                "vLLM may need more, above all with several cards."
            )

    def whereabouts(self) -> dict[str, str | None]:
        return {"image": self._container["image"], "python_env": None}

    def bind(self, port: int) -> tuple[str, int]:
        if self._container["host_network"]:
            return super().bind(port)
        return "0.0.0.0", next(each["inside"] for each in self._container["published"] if each["port"] == port)

    @property
    def _folder(self) -> str:
        return f"/tmp/npuops-{self._settings.name}"

    def traces(self) -> str:
        return f"{self._folder}/traces"

    def _places(self) -> tuple[str, dict[str, str]]:
        return DEFAULT_DRIVER_DIR, {}

    def enclose(self, model: Model, chosen: list[dict[str, Any]], port: int, cores: list[int] | None) -> Enclosure:
        plain, container = super().enclose(model, chosen, port, cores), self._container
        service = Store().service(self._settings.name)
        place = {"container": container["name"], "folder": self._folder}
        public = {
            "name": container["name"],
            "devices": container["nodes"],
            "mounts": [],
            "privileged": container["privileged"],
        }
        runtime = {
            **plain.record["runtime"],
            **place,
            "kind": "existing_container",
            "published": not container["host_network"],
        }
        return dataclasses.replace(
            plain,
            run_script=render("vllm_container", "enter.sh", service=service, marker=SERVICE_VARIABLE, **place),
            required_paths=[],
            plan={**plain.plan, "container": public},
            record={**plain.record, "runtime": runtime},
        )
