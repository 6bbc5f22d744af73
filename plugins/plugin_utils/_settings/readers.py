"""How each variable is read: its choices, or the function that checks and normalizes it."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...module_utils._contract.errors import AscendError
from ...module_utils._npu.selection import parse_indexes
from .._catalog.catalog import table
from . import docker_args, pasted, values
from .clients import read_clients
from .keys import read_keys
from .shell import expansion
from .split import read_split

if TYPE_CHECKING:
    from ...module_utils._contract.json_types import Json, JsonObject
    from .types import Args, Prompt, Targets

_INI_COMMENT = re.compile(r"(?<=\S)[ \t]+[#;]([ \t].*)?$")  # under [group:vars], Ansible leaves it in the value
_TAKEN_AS_THEY_ARE = (
    "args",
    "bench_args",
    "docker_args",
    "env",
    "verify_prompts",
    "batch_options",
    "registry_login",
    "supervisor",
)
_IMAGE = r"[A-Za-z0-9][\w./:@-]*"


def read(key: str, label: str, value: Json) -> Json:
    """Check and normalize one value.

    `key` is the variable's name without `vllm_`, and `label` is what errors call it.
    """
    if isinstance(value, str) and key not in _TAKEN_AS_THEY_ARE:
        value = _INI_COMMENT.sub("", value)
    if key in _CHOICES:
        return values.choice(label, value, _CHOICES[key])
    return _READERS[key](label, value) if key in _READERS else values.text(label, value)


def _name(name: str, value: Json) -> str:
    advice = "It names a unit and a container: use up to 48 letters, digits, dots, dashes and underscores."
    return values.matching(name, value, r"[A-Za-z0-9][\w.-]{0,47}", advice)


def _model(name: str, value: Json) -> str:
    model = values.text(name, value).removesuffix("/config.json").rstrip("/")
    if not model or model.startswith(("./", "../")):
        raise values.bad(name, value, "Give the model's name, or its full path on the host.")
    return model


def _full_path(name: str, value: Json) -> str:
    return values.matching(name, value, r"(?s)(/.|~).*", "Write a full path.").rstrip("/")


def _supervisor(name: str, value: Json) -> str:
    """Require the exact spelling, because the tasks' `become` compares it too."""
    return values.matching(name, value, "systemd|systemd_user|scripts", "It must be systemd, systemd_user or scripts.")


def _user(name: str, value: Json) -> str | None:
    user = values.matching(name, value, r"\w[\w.@-]*", "Write the name or the number of a user of the host.")
    return None if user in ("root", "0") else user


def _listen(name: str, value: Json) -> str:
    address = values.text(name, value).strip("[]")
    try:
        return str(ipaddress.ip_address("127.0.0.1" if address == "localhost" else address.partition("%")[0]))
    except ValueError:
        raise values.bad(name, value, "It must be an IP address of the host, or 0.0.0.0 for all.") from None


def _node_address(name: str, value: Json) -> str:
    try:
        return str(ipaddress.IPv4Address(values.text(name, value)))
    except ValueError:
        raise values.bad(name, value, "It must be an IPv4 address of the host.") from None


def _not_a_number(name: str, value: Json) -> str:
    """Refuse a number, because INI and YAML turn 0.10 into 0.1."""
    if not isinstance(value, str):
        raise values.bad(name, value, "That was read as a number, which can change it. Put it in quotes.")
    return value


def _version(name: str, value: Json) -> str:
    value = _not_a_number(name, value)
    advice = "Write a release, such as 0.23.0 or 0.22.1rc1; any other tag goes in vllm_image."
    return values.matching(name, value.lower(), r"v?\d+\.\d+\.\d+(rc\d+)?(\.post\d+)?", advice).lstrip("v")


def _environment(name: str, value: Json) -> dict[str, str | None]:
    value = values.structured(name, value)
    if not isinstance(value, dict):
        words = expansion.words(name, value) if isinstance(value, str) else values.items(name, value)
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
    """Write a boolean as the variable needs it.

    vLLM reads most of its own switches with int(); OpenMP, tokenizers and this one want words.
    """
    as_digit = name.startswith(("VLLM_", "TASK_QUEUE", "HCCL_", "ASCEND_")) and name != "VLLM_USE_MODELSCOPE"
    return str(int(value)) if as_digit else str(value).lower()


def _prompts(name: str, value: Json) -> list[Prompt]:
    prompts: list[Prompt] = []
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


def _url(name: str, value: Json, scheme: str = "http") -> str:
    pattern = r"(https?://)?([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[\w./~-]*)?"
    url = values.matching(name, value, pattern, "Write it as http://host:8000.").rstrip("/").removesuffix("/v1")
    return url if "://" in url else f"{scheme}://{url}"


def _mapping(name: str, value: Json) -> JsonObject:
    mapping = values.structured(name, value)
    if not isinstance(mapping, dict):
        raise values.bad(name, value, "It must be a mapping.")
    return mapping


def _git_sources(name: str, value: Json) -> dict[str, tuple[str, str]]:
    sources = {}
    for project, given in _mapping(name, value).items():
        url, _hash, ref = values.text(name, given).partition("#")
        if re.match(r"https?://[^/]*@", url):
            raise AscendError(f"{name} has a user or a token in a URL. Use a credential helper, or SSH.", "bad_input")
        values.matching(f"A ref in {name}", ref, r"(\w[\w./+-]*)?", "Write a branch, tag or commit.")
        known = values.choice(f"A key of {name}", project, ("vllm", "vllm_ascend", "vllm_mindspore"))
        sources[known.replace("_", "-")] = (url, ref)
    return sources


def _indexes(name: str, value: Json) -> list[str]:
    advice = "Write each as https://host/simple."
    return [values.matching(name, each, r"(https?|file)://\S+", advice) for each in values.items(name, value, r"[,\s]")]


def _requirements(name: str, value: Json) -> list[str]:
    advice = "Write each as pip takes it, such as numpy==1.26.4."
    listed = values.items(name, value, r",\s*(?=[A-Za-z])|(?<=\w)\s+(?=[A-Za-z])")
    return [values.matching(name, each, r"[A-Za-z0-9][\w.\[\],<>=!~+* -]*", advice) for each in listed]


def _login(name: str, value: Json) -> str:
    if not isinstance(value, str) or ":" not in value:
        raise AscendError(f"{name} must be user:password.", "bad_input")
    return value.strip()


def _board(name: str, value: Json) -> str:
    boards = {board.replace("-", "_"): board for board in table("form_factors")}
    return boards[values.choice(name, str(value).replace(" ", "-"), boards)]


def _cpu(name: str, value: Json) -> str:
    known_as = {"arm64": "aarch64", "amd64": "x86_64"}
    return values.choice(name, known_as.get(str(value).strip().lower(), value), known_as.values())


def _python_version(name: str, value: Json) -> str:
    """Read a Python version. YAML has turned an unquoted 3.10 into 3.1."""
    return values.matching(name, "3.10" if value == 3.1 else value, r"3\.\d\d?", "Write it as 3.11.")


def _bench_args(_name: str, value: Json) -> Args:
    given = pasted.read(re.sub(r"\bvllm bench serve\b", "", value) if isinstance(value, str) else value)
    given.require_resolved(set())
    return given.args


def _targets(name: str, value: Json) -> Targets:
    given = {
        values.choice(f"A key of {name}", key, ("ttft", "tpot", "percentile")): each
        for key, each in _mapping(name, value).items()
    }
    advice = "Write a number from 1 to 100, such as 99."
    percentile = values.matching(
        f"percentile in {name}", given.pop("percentile", 99), r"[pP]?(100|[1-9]\d?(\.\d+)?)", advice
    )
    limits = {key: values.milliseconds(f"{key} in {name}", each) for key, each in given.items()}
    return {"percentile": float(percentile.lstrip("pP")), "limits_ms": limits}


def _follow(name: str, value: Json) -> int:
    return 2**31 if value is True or str(value).lower() in values.TRUE[:3] else values.seconds(name, value)


# Kept out of the argument specs, whose `choices` would refuse `Eager` and `yes` before they get here.
_CHOICES = {
    "state": ("started", "stopped", "absent"),
    **dict.fromkeys(("gateway_state", "monitoring_state"), ("started", "absent")),
    "network": ("host", "bridge"),
    "runtime": ("container", "existing_container", "python"),
    "engine": ("ascend", "mindspore"),
    "install": ("binary", "source"),
    "image_os": ("auto", "ubuntu", "openeuler"),
    "mode": ("auto", "graph", "eager"),
    "goal": ("fit", "throughput", "latency"),
    "update": ("in_place", "side_by_side"),
    "on_busy": ("fail", "select", "wait", "kill"),
    "verify_kind": ("auto", "chat", "thinking", "completion", "embedding", "rerank", "none"),
}
_READERS: dict[str, Callable[[str, Json], Json]] = {
    "name": _name,
    "model": _model,
    "served_name": lambda name, value: [values.text(name, each) for each in values.items(name, value, ",")],
    **dict.fromkeys(("listen", "gateway_listen", "monitoring_listen"), _listen),
    **dict.fromkeys(
        ("port", "gateway_port", "monitoring_port"), lambda name, value: values.integer(name, value, 1, 65535)
    ),
    "node_address": _node_address,
    "gateway_body_limit": lambda name, value: values.length(name, re.sub(r"(?i)i?b$", "", str(value).strip())),
    "bench_concurrency": lambda name, value: sorted(
        {values.integer(name, each, 1, 4096) for each in values.items(name, value, r"[,\s]")}
    ),
    "bench_args": _bench_args,
    "devices": lambda name, value: parse_indexes(value, name),
    "context": values.length,
    "version": _version,
    "image": lambda name, value: values.matching(name, value, _IMAGE, "Write it as repository:tag."),
    "image_repository": lambda name, value: values.matching(name, value, _IMAGE, "Write it without a tag.").rstrip("/"),
    "tools": lambda name, value: None if str(value).lower() == "auto" else values.boolean(name, value),
    "args": lambda _name, value: pasted.read(value),
    "env": _environment,
    "mounts": lambda name, value: [docker_args.parse_mount(each) for each in values.items(name, value)],
    "docker_args": lambda _name, value: docker_args.parse(value),
    "verify_prompts": _prompts,
    "verify_url": _url,
    "hub_url": lambda name, value: _url(name, value, "https"),
    "hub_token": lambda name, value: read_keys(name, [value])[0],
    "model_revision": lambda name, value: values.matching(
        name, _not_a_number(name, value), r"\w[\w./-]*", "Write a branch, tag or commit."
    ),
    "supervisor": _supervisor,
    **dict.fromkeys(
        (
            "download_dir",
            "python_env",
            "python_base",
            "pip_wheels",
            "home",
            "gateway_certificate",
            "gateway_certificate_key",
        ),
        _full_path,
    ),
    "container_name": lambda name, value: values.matching(name, value, r"/?\w[\w.-]*", "See `docker ps`.").lstrip("/"),
    "git_sources": _git_sources,
    "pip_indexes": _indexes,
    "pip_packages": _requirements,
    "registry_login": _login,
    "bundle_board": _board,
    "bundle_cpu": _cpu,
    "bundle_python": _python_version,
    "tune_targets": _targets,
    "batch_options": _mapping,
    "split": lambda name, value: read_split(name, value, read),
    "api_key": read_keys,
    "gateway_api_key": read_clients,
    "replicas": lambda name, value: values.integer(name, value, 1, 64),
    "model_paths": lambda name, value: [values.text(name, each) for each in values.items(name, value, ",")],
    "kill_pids": lambda name, value: [values.integer(name, each, 2) for each in values.items(name, value, r"[,\s]")],
    "fail_on": lambda name, value: [
        values.choice(name, each, ("unhealthy", "drift")) for each in values.items(name, value, r"[,\s]")
    ],
    "user": _user,
    "logs_follow": _follow,
    **dict.fromkeys(("concurrency", "logs_lines"), values.integer),
    **dict.fromkeys(("force", "replace", "confirm", "profile", "take_over"), values.boolean),
    **dict.fromkeys(
        (
            "stall_timeout",
            "start_timeout",
            "stop_timeout",
            "drain_timeout",
            "watchdog_timeout",
            "busy_timeout",
            "gateway_timeout",
            "tune_budget",
        ),
        values.seconds,
    ),
}
