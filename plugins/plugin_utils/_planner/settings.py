"""Turn a host's `vllm_` variables into checked settings, one set for each service."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._errors import AscendError
from ...module_utils._npu.selection import parse_indexes
from ...module_utils._text import is_secret
from . import docker_args, knowledge, serve_args, values

PREFIX = "vllm_"
MIN_KEY_LENGTH = 8
_IMAGE = r"[A-Za-z0-9][\w./:@-]*"


@dataclass
class ServiceSettings:
    name: str
    model: str | None
    model_source: str
    model_revision: str | None
    model_dir: str
    hub_url: str | None
    served_name: list[str] | None
    state: str
    listen: str
    port: int | None
    network: str
    devices: list[int] | None
    context: int | None
    concurrency: int
    runtime: str
    engine: str
    version: str | None
    image: str | None
    image_os: str
    image_repository: str
    mode: str
    tools: bool | None
    args: serve_args.Args
    env: dict[str, str | None]
    mounts: list[docker_args.Mount]
    docker_args: docker_args.DockerArgs
    on_busy: str
    force: bool
    replace: bool
    verify: str
    verify_prompts: list[dict[str, Any]]
    verify_url: str | None
    stall_timeout: int
    stop_timeout: int
    watchdog: int
    plan_config: str | None
    api_key: list[str] = field(repr=False)
    hub_token: str | None = field(repr=False)
    hub_proxy: str | None = field(repr=False)
    secret_env: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def secrets(self) -> list[str]:
        return [each for each in (*self.api_key, *self.secret_env.values(), self.hub_token) if each]

    @property
    def served_names(self) -> list[str]:
        return self.served_name or ([self.model.rpartition("/")[2]] if self.model else [])


@dataclass
class Settings:
    services: list[ServiceSettings]
    inventory_names: list[str]  # also those that vllm_name leaves out of this run
    npu_smi: str | None
    model_paths: list[str]
    owner: str | None
    confirm: bool
    busy_timeout: int
    kill_pids: list[int]
    plan_dir: str | None
    plan_npu_smi: str | None
    report_dir: str
    logs_lines: int
    logs_follow: int


_SERVICE_KEYS = [key for key in ServiceSettings.__annotations__ if key != "secret_env"]
_HOST_KEYS = [key for key in Settings.__annotations__ if key not in ("services", "inventory_names")]


def read(variables: Mapping[str, Any]) -> Settings:
    """`variables` holds those of the known names that are defined, as plain values."""
    flat = {name.removeprefix(PREFIX): value for name, value in variables.items() if _is_set(value)}
    entries = values.items("vllm_services", flat["services"]) if "services" in flat else [{}]
    # Among several services, vllm_name picks one; it names only a lone one.
    defaults = {**flat, "name": None} if len(entries) > 1 else flat
    services = [_service({**defaults, **_entry(entry)}) for entry in entries]
    names = [service.name for service in services]
    for name in names:
        if names.count(name) > 1:
            raise AscendError(f"Two of vllm_services are called {name}. Give each its own `name`.", "bad_input")
    if "name" in flat:
        services = [service for service in services if service.name == _value("name", flat)]
    return Settings(services, names, **{key: _value(key, flat) for key in _HOST_KEYS})


def names_to_operate_on(variables: Mapping[str, Any]) -> list[str]:
    """vllm_name also reaches a service that the inventory no longer lists."""
    named = [_name("vllm_name", variables["vllm_name"])] if _is_set(variables.get("vllm_name")) else []
    return [service.name for service in read(variables).services] or named


def misspellings(names: list[str]) -> list[str]:
    known = [*knowledge.variables(), "vllm_result", "vllm_containers", "vllm_weights"]
    hints = {name: values.suggestion(name.lower(), known, 0.85) for name in names if name not in known}
    return [
        f"{name} is not a variable of this collection, and is ignored.{hint}" for name, hint in hints.items() if hint
    ]


def _is_set(value: Any) -> bool:
    return value is not None and not (isinstance(value, str) and not value.strip())


def _entry(entry: Any) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise values.bad("An item of vllm_services", entry, "Each is a mapping, such as {name: chat, model: Qwen3-8B}.")
    keyed = {str(key).removeprefix(PREFIX): value for key, value in entry.items()}
    for key in keyed:
        if key not in _SERVICE_KEYS:
            hint = f" Set {PREFIX}{key} for the host." if key in _HOST_KEYS else values.suggestion(key, _SERVICE_KEYS)
            raise AscendError(f"An item of vllm_services has the unknown key {key}.{hint}", "bad_input")
    return keyed


def _value(key: str, given: Mapping[str, Any]) -> Any:
    name = PREFIX + key
    spec = knowledge.variables()[name]
    value = given[key] if _is_set(given.get(key)) else spec.get("default")
    if value is None:
        return None
    if key in _CHOICES:
        return values.choice(name, value, _CHOICES[key])
    return _READERS[key](name, value) if key in _READERS else values.text(name, value)


def _service(given: Mapping[str, Any]) -> ServiceSettings:
    fields = {key: _value(key, given) for key in _SERVICE_KEYS}
    args, pasted_env = fields["args"]
    env = {**_environment("vllm_args", pasted_env), **_environment("vllm_docker_args", fields["docker_args"].env)}
    env.update(fields["env"])
    fields["docker_args"].env = {}
    # These flags win over the variables of the same meaning, and from here on are those variables.
    for flag, key in {"host": "listen", "port": "port", "served-model-name": "served_name"}.items():
        if args.get(flag) is not None:
            fields[key] = _READERS[key](f"--{flag} in vllm_args", args.pop(flag))
    for flag in ("ssl-keyfile", "ssl-certfile", "uds", "grpc"):
        if args.get(flag):
            advice = (
                "The service is proven over plain HTTP on a TCP port; put a proxy in front of it for anything else."
            )
            raise AscendError(f"vllm_args may not have --{flag}. {advice}", "bad_input")
    pasted_model = args.pop("model", None)
    if pasted_model and not fields["model"]:
        fields["model"] = _model("The model in vllm_args", pasted_model)
    for source in (args.pop("api-key", None), env.pop("VLLM_API_KEY", None)):
        fields["api_key"] = (fields["api_key"] or []) + (_keys("The API key", source) if source else [])
    if isinstance(args.get("hf-token"), str):
        env["HF_TOKEN"] = args.pop("hf-token")
    secret_env = {name: value for name, value in env.items() if value and is_secret(name, value)}
    fields["mounts"] += fields["docker_args"].mounts
    public_env = {name: value for name, value in env.items() if name not in secret_env}
    return ServiceSettings(**{**fields, "args": args, "env": public_env, "secret_env": secret_env})


def _name(name: str, value: Any) -> str:
    advice = "It names a unit and a container: use up to 48 letters, digits, dots, dashes and underscores."
    return values.matching(name, value, r"[A-Za-z0-9][\w.-]{0,47}", advice)


def _model(name: str, value: Any) -> str:
    model = values.text(name, value).removesuffix("/config.json").rstrip("/")
    if not model or model.startswith(("./", "../")):
        raise values.bad(name, value, "Give the model's name, or its full path on the host.")
    return model


def _listen(name: str, value: Any) -> str:
    address = values.text(name, value).strip("[]")
    try:
        return str(ipaddress.ip_address("127.0.0.1" if address == "localhost" else address.partition("%")[0]))
    except ValueError:
        raise values.bad(name, value, "It must be an IP address of the host, or 0.0.0.0 for all.") from None


def _not_a_number(name: str, value: Any) -> str:
    """INI and YAML turn 0.10 into 0.1."""
    if not isinstance(value, str):
        raise values.bad(name, value, "That was read as a number, which can change it. Put it in quotes.")
    return value


def _version(name: str, value: Any) -> str:
    value = _not_a_number(name, value)
    advice = "Write a release, such as 0.23.0 or 0.22.1rc1; any other tag goes in vllm_image."
    return values.matching(name, value.lower(), r"v?\d+\.\d+\.\d+(rc\d+)?(\.post\d+)?", advice).lstrip("v")


def _keys(name: str, value: Any) -> list[str]:
    """No message here may show the value."""
    keys = values.items(name, value) if not isinstance(value, str) or value.startswith(('["', "['")) else [value]
    for key in keys:
        if not isinstance(key, str):
            raise AscendError(f"{name} was read as a number, which can change it. Put it in quotes.", "bad_input")
        if not re.fullmatch(rf"[!-~]{{{MIN_KEY_LENGTH},}}", key.strip()):
            advice = f"{MIN_KEY_LENGTH} or more ASCII characters and no space. `openssl rand -hex 24` makes one."
            raise AscendError(f"{name} must have {advice}", "bad_input")
    return [key.strip() for key in keys]


def _environment(name: str, value: Any) -> dict[str, str | None]:
    value = values.structured(name, value)
    if not isinstance(value, dict):
        words = values.words(name, value) if isinstance(value, str) else values.items(name, value)
        pairs = [str(word).partition("=") for word in words if word != "export"]
        if not all(equals for _key, equals, _content in pairs):
            raise AscendError(f"{name} must be a mapping, or NAME=value pairs.", "bad_input")
        value = {key: content for key, _equals, content in pairs}
    environment: dict[str, str | None] = {}
    for key, content in value.items():
        values.matching(f"A name in {name}", key, r"[A-Za-z_]\w*", "Use letters, digits and underscores.")
        if isinstance(content, dict) or "\0" in str(content):
            raise AscendError(f"{key} in {name} must be text or a number.", "bad_input")
        if isinstance(content, bool):
            content = _spell_boolean(key, content)
        joined = ",".join(map(str, content)) if isinstance(content, list) else content
        environment[key.strip()] = None if content is None else str(joined)
    return environment


def _spell_boolean(name: str, value: bool) -> str:
    """vLLM reads most of its own switches with int(); OpenMP, tokenizers and this one want words."""
    as_digit = name.startswith(("VLLM_", "TASK_QUEUE", "HCCL_", "ASCEND_")) and name != "VLLM_USE_MODELSCOPE"
    return str(int(value)) if as_digit else str(value).lower()


def _prompts(name: str, value: Any) -> list[dict[str, Any]]:
    prompts = []
    for item in values.items(name, value):
        entry = item if isinstance(item, dict) else {"prompt": item}
        if "prompt" not in entry or set(entry) - {"prompt", "expect", "max_tokens"}:
            raise values.bad(f"An item of {name}", item, "It has `prompt`, and may have `expect` and `max_tokens`.")
        expect = entry.get("expect", [])
        expected = [
            values.text(f"expect in {name}", each) for each in (expect if isinstance(expect, list) else [expect])
        ]
        limit = values.integer(f"max_tokens in {name}", entry["max_tokens"]) if "max_tokens" in entry else None
        prompts.append({"prompt": values.text(name, entry["prompt"]), "expect": expected, "max_tokens": limit})
    return prompts


def _url(name: str, value: Any, scheme: str = "http") -> str:
    pattern = r"(https?://)?([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[\w./~-]*)?"
    url = values.matching(name, value, pattern, "Write it as http://host:8000.").rstrip("/").removesuffix("/v1")
    return url if "://" in url else f"{scheme}://{url}"


def _follow(name: str, value: Any) -> int:
    return 2**31 if value is True or str(value).lower() in values.TRUE[:3] else values.seconds(name, value)


# Kept out of the argument specs, whose `choices` would refuse `Eager` and `yes` before they get here.
_CHOICES = {
    "state": ("started", "stopped", "absent"),
    "network": ("host", "bridge"),
    "runtime": ("container",),
    "engine": ("ascend",),
    "image_os": ("auto", "ubuntu", "openeuler"),
    "mode": ("auto", "graph", "eager"),
    "on_busy": ("fail", "select", "wait", "kill"),
    "verify": ("auto", "chat", "thinking", "completion", "embedding", "rerank", "none"),
}
_READERS: dict[str, Callable[[str, Any], Any]] = {
    "name": _name,
    "model": _model,
    "served_name": lambda name, value: [values.text(name, each) for each in values.items(name, value, ",")],
    "listen": _listen,
    "port": lambda name, value: values.integer(name, value, 1, 65535),
    "devices": lambda name, value: parse_indexes(value, name),
    "context": values.length,
    "version": _version,
    "image": lambda name, value: values.matching(name, value, _IMAGE, "Write it as repository:tag."),
    "image_repository": lambda name, value: values.matching(name, value, _IMAGE, "Write it without a tag.").rstrip("/"),
    "tools": lambda name, value: None if str(value).lower() == "auto" else values.boolean(name, value),
    "args": lambda _name, value: serve_args.parse(value),
    "env": _environment,
    "mounts": lambda name, value: [docker_args.parse_mount(each) for each in values.items(name, value)],
    "docker_args": lambda _name, value: docker_args.parse(value),
    "verify_prompts": _prompts,
    "verify_url": _url,
    "hub_url": lambda name, value: _url(name, value, "https"),
    "hub_token": lambda name, value: _keys(name, [value])[0],
    "model_revision": lambda name, value: values.matching(
        name, _not_a_number(name, value), r"\w[\w./-]*", "Write a branch, tag or commit."
    ),
    "model_dir": lambda name, value: values.matching(name, value, r"(?s)[/~].*", "Write a full path.").rstrip("/"),
    "api_key": _keys,
    "model_paths": lambda name, value: [values.text(name, each) for each in values.items(name, value, ",")],
    "kill_pids": lambda name, value: [values.integer(name, each, 2) for each in values.items(name, value, r"[,\s]")],
    "logs_follow": _follow,
    **dict.fromkeys(("concurrency", "logs_lines"), values.integer),
    **dict.fromkeys(("force", "replace", "confirm"), values.boolean),
    **dict.fromkeys(("stall_timeout", "stop_timeout", "watchdog", "busy_timeout"), values.seconds),
}
