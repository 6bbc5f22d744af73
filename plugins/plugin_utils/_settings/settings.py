"""Turn a host's `vllm_` variables into checked settings, one set for each service."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ...module_utils._contract.errors import AscendError
from ...module_utils._system.text import is_secret, listing
from .._catalog import catalog
from . import docker_args, readers, serve_args, values
from .clients import GatewayClient
from .docker_args import DockerArgs, Mount
from .keys import asks_for_removal
from .pasted import Pasted
from .split import Side

if TYPE_CHECKING:
    from ...module_utils._contract.json_types import Json, JsonObject
    from .split import SideName
    from .types import Args, Prompt, Targets

PREFIX = "vllm_"
# The variables that the roles leave behind.
RESULTS = (
    "vllm_npu_info",
    "vllm_model_info",
    "vllm_card_info",
    "vllm_weights",
    "vllm_containers",
    "vllm_environments",
    "vllm_result",
)
_SET_BY_A_CLUSTER = (
    *("HCCL_IF_IP", "VLLM_HOST_IP", "GLOO_SOCKET_IFNAME", "TP_SOCKET_IFNAME", "HCCL_SOCKET_IFNAME"),
    *("--data-parallel-address", "--data-parallel-start-rank", "--master-addr", "--node-rank"),
)


@dataclass
class ServiceSettings:
    name: str
    model: str | None
    model_source: str
    model_revision: str | None
    download_dir: str
    hub_url: str | None
    served_name: list[str] | None
    state: str
    listen: str
    port: int | None
    network: str
    devices: list[int] | None
    context: int | None
    concurrency: int
    goal: str
    replicas: int
    update: str
    split: dict[SideName, Side] | None
    user: str | None
    runtime: str
    container_name: str | None
    python_env: str | None
    python_base: str | None
    install: str
    git_sources: dict[str, tuple[str, str]]
    pip_wheels: str | None
    pip_packages: list[str]
    engine: str
    version: str | None
    image: str | None
    image_os: str
    image_repository: str
    bundle: str | None
    mode: str
    tools: bool | None
    args: Args
    env: dict[str, str | None]
    mounts: list[Mount]
    docker_args: DockerArgs
    on_busy: str
    force: bool
    replace: bool
    verify_kind: str
    verify_prompts: list[Prompt]
    verify_url: str | None
    stall_timeout: int
    start_timeout: int
    stop_timeout: int
    drain_timeout: int
    watchdog_timeout: int
    profile: bool
    plan_config: str | None
    api_key: list[str] = field(repr=False)
    hub_token: str | None = field(repr=False)
    proxy: str | None = field(repr=False)
    pip_indexes: list[str] = field(repr=False)
    registry_login: str | None = field(repr=False)
    secret_env: dict[str, str] = field(default_factory=dict, repr=False)
    removes_key: bool = False
    overridden: list[str] = field(default_factory=list)  # what the user set twice, or pasted in vain, in words
    pasted_reasons: dict[str, str] = field(default_factory=dict)  # what became of the parts of a pasted script

    @property
    def secrets(self) -> list[str]:
        return [
            each for each in (*self.api_key, *self.secret_env.values(), self.hub_token, self.registry_login) if each
        ]

    @property
    def is_side_by_side(self) -> bool:
        return self.update == "side_by_side"

    def as_one_engine(self, name: str, on_busy: str) -> ServiceSettings:
        """Return one replica under another name, that only its own host can reach."""
        devices = self.devices and self.devices[: max(1, len(self.devices) // self.replicas)]
        alone = dataclasses.replace(self, replicas=1, update="in_place", devices=devices)
        return dataclasses.replace(alone, name=name, state="started", listen="127.0.0.1", port=None, on_busy=on_busy)

    @property
    def makes_environment(self) -> bool:
        return self.runtime == "python" and not self.python_env

    @property
    def draft(self) -> ServiceSettings | None:
        """The settings with which a draft model is found and fetched, if a flag names one other than by its path."""
        speculation = self.args.get("speculative-config")
        model = str(speculation.get("model") or "") if isinstance(speculation, dict) else ""
        is_method = model.strip("[]") in ("ngram", "suffix", "mtp")  # the older way to name a method
        if not model or is_method or model.startswith(("/", "~", ".")) or self.runtime == "existing_container":
            return None
        source = self.model_source if re.fullmatch(r"[\w ]+", self.model_source) else "auto"
        own: JsonObject = {
            "name": f"{self.name}:draft",
            "model": model,
            "model_source": source,
            "model_revision": None,
            "args": {},
        }
        shared = {each.name: getattr(self, each.name) for each in dataclasses.fields(ServiceSettings)}
        return ServiceSettings(**{**shared, **own})

    @property
    def served_names(self) -> list[str]:
        return self.served_name or ([self.model.rpartition("/")[2]] if self.model else [])


@dataclass
class Settings:
    services: list[ServiceSettings]
    inventory_names: list[str]  # also those that vllm_name leaves out of this run
    supervisor: str
    home: str
    npu_smi: str | None
    model_paths: list[str]
    owner: str | None
    confirm: bool
    take_over: bool
    busy_timeout: int
    kill_pids: list[int]
    plan_dir: str | None
    plan_npu_smi: str | None
    report_dir: str
    bundle_board: str | None
    bundle_cpu: str
    bundle_python: str
    batch_input: str | None
    batch_output: str | None
    batch_options: JsonObject
    cluster: str | None
    node_address: str | None
    gateway_state: str
    gateway_listen: str
    gateway_port: int | None
    gateway_api_key: list[GatewayClient] = field(repr=False)
    gateway_certificate: str | None
    gateway_certificate_key: str | None
    gateway_body_limit: int
    gateway_timeout: int
    monitoring_state: str
    monitoring_listen: str
    monitoring_port: int
    bench_concurrency: list[int]
    bench_args: Args
    tune_targets: Targets
    tune_budget: int
    fail_on: list[str]
    logs_lines: int
    logs_follow: int
    removes_gateway_key: bool = False
    data_home: str | None = None  # vllm_home under systemd, where it has only what is large
    deployed_before: list[str] = field(default_factory=list)  # by an earlier use of a role in this run

    @property
    def spans_hosts(self) -> bool:
        """Whether a host's plan depends on those of others."""
        splits = [each.split for each in self.services if each.split]
        return bool(self.cluster) or any(side.hosts for split in splits for side in split.values())

    def service(self, name: str) -> ServiceSettings:
        """Return a service, or the draft model of one."""
        return next(
            each for service in self.services for each in (service, service.draft) if each and each.name == name
        )


_DERIVED = (
    "secret_env",
    "removes_key",
    "overridden",
    "pasted_reasons",
    "services",
    "inventory_names",
    "removes_gateway_key",
    "data_home",
    "deployed_before",
)
_SERVICE_KEYS = [key for key in ServiceSettings.__annotations__ if key not in _DERIVED]
_HOST_KEYS = [key for key in Settings.__annotations__ if key not in _DERIVED]


def read_settings(variables: Mapping[str, Json]) -> Settings:
    """Read the settings from the documented variables that are defined."""
    flat = {name.removeprefix(PREFIX): value for name, value in variables.items() if _is_set(value)}
    entries = values.items("vllm_services", flat["services"]) if "services" in flat else [{}]
    defaults = {**flat, "name": None} if "services" in flat else flat  # among those, vllm_name only picks
    services = [_service({**defaults, **_entry(entry)}) for entry in entries]
    names = [service.name for service in services]
    for name in names:
        if names.count(name) > 1:
            raise AscendError(f"Two of vllm_services are called {name}. Give each its own `name`.", "bad_input")
    if "name" in flat:
        services = [service for service in services if service.name == _value("name", flat)]
    settings = Settings(services, names, **{key: _value(key, flat) for key in _HOST_KEYS})
    settings.removes_gateway_key = asks_for_removal(flat.get("gateway_api_key"))
    settings.data_home = settings.home if "home" in flat and settings.supervisor == "systemd" else None
    return settings


def names_to_operate_on(variables: Mapping[str, Json]) -> list[str]:
    """Return the services' names. vllm_name also reaches a service that the inventory no longer lists."""
    named = [readers.read("name", "vllm_name", variables["vllm_name"])] if _is_set(variables.get("vllm_name")) else []
    return [service.name for service in read_settings(variables).services] or named


def misspellings(names: list[str]) -> list[str]:
    known = [*catalog.variables(), *RESULTS]
    warnings = []
    for name in (each for each in names if each not in known):
        flag = name.lower().removeprefix(PREFIX).replace("_", "-")
        is_flag = flag in serve_args.known_flags()
        hint = f" Put --{flag} in vllm_args." if is_flag else values.suggestion(name.lower(), known, 0.85)
        if hint:
            warnings.append(f"{name} is not a variable of this collection, and is ignored.{hint}")
    return warnings


def require_clear_choice(names: list[str]) -> None:
    """Refuse a misspelt vllm_name or vllm_target, with which the run would end other services than those meant."""
    for warning in misspellings(names):
        if warning.endswith(("vllm_name?", "vllm_target?")):
            raise AscendError(f"{warning} Nothing was changed: correct or rename it.", "bad_input")


def _is_set(value: Json) -> bool:
    return value is not None and not (isinstance(value, str) and not value.strip())


def _entry(entry: Json) -> JsonObject:
    if not isinstance(entry, dict):
        raise values.bad("An item of vllm_services", entry, "Each is a mapping, such as {name: chat, model: Qwen3-8B}.")
    keyed = {str(key).removeprefix(PREFIX): value for key, value in entry.items()}
    for key in keyed:
        if key not in _SERVICE_KEYS:
            hint = f" Set {PREFIX}{key} for the host." if key in _HOST_KEYS else values.suggestion(key, _SERVICE_KEYS)
            raise AscendError(f"An item of vllm_services has the unknown key {key}.{hint}", "bad_input")
    return keyed


def _value(key: str, given: Mapping[str, Json]) -> Json:
    name = PREFIX + key
    spec = catalog.variables()[name]
    value = given[key] if _is_set(given.get(key)) else spec.get("default")
    return None if value is None else readers.read(key, name, value)


def _service(given: Mapping[str, Json]) -> ServiceSettings:
    fields = {key: _value(key, given) for key in _SERVICE_KEYS}
    pasted: Pasted = fields["args"]
    args, overridden = pasted.args, _take_pasted(fields, pasted, is_clustered=_is_set(given.get("cluster")))
    env = {
        **readers.read("env", "vllm_args", pasted.env),
        **readers.read("env", "vllm_docker_args", fields["docker_args"].env),
    }
    env.update(fields["env"])
    fields["docker_args"].env = {}
    # These flags win over the variables of the same meaning, and from here on are those variables.
    for flag, key in {"host": "listen", "port": "port", "served-model-name": "served_name"}.items():
        if args.get(flag) is not None:
            before, fields[key] = fields[key], readers.read(key, f"--{flag} in vllm_args", args.pop(flag))
            if _is_set(given.get(key)) and before != fields[key]:
                overridden.append(f"--{flag} in vllm_args wins over {PREFIX}{key}={before}.")
    for flag in ("ssl-keyfile", "ssl-certfile", "uds", "grpc"):
        if args.get(flag):
            advice = (
                "The service is proven over plain HTTP on a TCP port; put a proxy in front of it for anything else."
            )
            raise AscendError(f"vllm_args may not have --{flag}. {advice}", "bad_input")
    pasted_model = args.pop("model", None)
    if pasted_model and not fields["model"]:
        fields["model"] = readers.read("model", "The model in vllm_args", pasted_model)
    elif pasted_model and str(pasted_model).rstrip("/") != fields["model"]:
        overridden.append(f"vllm_model wins over the model in vllm_args, {pasted_model}.")
    for source in (args.pop("api-key", None), env.pop("VLLM_API_KEY", None)):
        fields["api_key"] = (fields["api_key"] or []) + (
            readers.read("api_key", "The API key", source) if source else []
        )
    if isinstance(args.get("hf-token"), str):
        env["HF_TOKEN"] = args.pop("hf-token")
    secret_env = {name: value for name, value in env.items() if value and is_secret(name, value)}
    fields["mounts"] += fields["docker_args"].mounts
    public_env = {name: value for name, value in env.items() if name not in secret_env}
    return ServiceSettings(
        **{**fields, "args": args, "env": public_env, "secret_env": secret_env},
        removes_key=asks_for_removal(given.get("api_key")),
        overridden=overridden,
        pasted_reasons=pasted.reasons,
    )


def _take_pasted(fields: JsonObject, pasted: Pasted, is_clustered: bool) -> list[str]:
    """Add what a pasted `docker run` says to the fields, and return the warnings. The inventory's variables win."""
    has_image = fields["image"] or fields["version"] or fields["runtime"] != "container"
    elsewhere = {*fields["env"], *(_SET_BY_A_CLUSTER if is_clustered else ())}
    pasted.require_resolved(
        elsewhere | {name for name, value in {"the model": fields["model"], "the image": has_image}.items() if value}
    )
    if pasted.image and not has_image:
        fields["image"] = readers.read("image", "The image in vllm_args", pasted.image)
    fields["devices"] = fields["devices"] or pasted.devices
    if fields["runtime"] == "container":
        options, own = docker_args.of_words(pasted.docker_options), fields["docker_args"]
        own.words, own.privileged = options.words + own.words, options.privileged or own.privileged
        fields["mounts"] = pasted.mounts + fields["mounts"]
    reasons = {
        why: [name for name in pasted.left_out if pasted.left_out[name] == why] for why in pasted.left_out.values()
    }
    return [f"Left out of vllm_args: {listing(names)}; {why}." for why, names in reasons.items()]
