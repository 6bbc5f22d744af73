"""Derive the other roles' argument specs, every role's README and docs/variables.md from the front role's specs."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import yaml

from . import dashboard

ROOT = Path(__file__).resolve().parents[1]
_SOURCE = "roles/vllm/meta/argument_specs.yml"
_NOTICE = f"Derived from {_SOURCE} by `make docs`."
_ONLY_PLAYBOOKS = (
    r"vllm_(target|take_over|fail_on|report_dir|verify_url"
    r"|(logs|batch|bundle|bench|tune|gateway|monitoring|rolling)_\w+)"
)
# For each role: what it does alone, and which variables it reads.
_ROLES = {
    "npu_driver": (
        "Fails, listing all that is missing, unless the host has the device nodes and driver files that its board's "
        "container needs. It changes nothing, needs no model, and leaves C(vllm_npu_info).",
        r"vllm_(npu_smi|image_os|runtime|supervisor)",
    ),
    "vllm_container": (
        "Validates the driver, and pulls the board's image if the host lacks it. Leaves C(vllm_card_info), "
        "and C(vllm_containers), which maps "
        "each service's name to its C(image); with a model, also to its C(container), C(argv) and C(env).",
        rf"(?!{_ONLY_PLAYBOOKS}$).*",
    ),
    "vllm_python": (
        "Makes the Python environment of each service with C(vllm_runtime=python), unless it exists. "
        "Leaves C(vllm_environments), which maps each service's name to its environment's folder.",
        rf"(?!{_ONLY_PLAYBOOKS}$).*",
    ),
    "model_weights": (
        "Finds the model on the host, or fetches it there, also while the cards are busy or on a host without NPUs. "
        "Leaves C(vllm_model_info), and C(vllm_weights), which maps each service's name to its model's folder.",
        rf"(?!{_ONLY_PLAYBOOKS}$).*",
    ),
    "vllm_service": (
        "Plans, writes the release and its unit, switches to it, proves it, and rolls back if that fails. "
        "The image and the weights must be on the host.",
        rf"(?!{_ONLY_PLAYBOOKS}$).*",
    ),
    "vllm_gateway": (
        "Runs an nginx of its own in front of the services in any host's C(vllm_result). "
        "It installs the distribution's package if the host has no nginx.",
        r"vllm_(gateway_\w+|api_key|services|args|env|node_address)",
    ),
    "vllm_monitoring": (
        "Runs an exporter of card metrics, and writes a Prometheus configuration with alert rules, "
        "and a Grafana dashboard, on the controller.",
        r"vllm_(monitoring_\w+|name|services|api_key|node_address|npu_smi|report_dir)",
    ),
    "vllm_verify": (
        "Asks a deployed service, or any OpenAI-compatible endpoint that the host reaches, and judges the answers. "
        "It changes nothing, and leaves C(vllm_result).",
        r"vllm_(name|services|supervisor|home|served_name|node_address|listen|port|api_key|tools|verify\w*)",
    ),
}


def _markdown(description: str | list[str]) -> str:
    text = description if isinstance(description, str) else " ".join(description)
    return re.sub(r"\b[CVOE]\(([^)]*)\)", r"`\1`", text)


def _reference(options: dict[str, Any]) -> str:
    lines = ["# Variables", "", f"<!-- {_NOTICE} -->", "", "| Variable | Default | Meaning |", "|---|---|---|"]
    for name, option in options.items():
        default = option.get("default")
        shown = "" if default is None else f"`{default if isinstance(default, str) else json.dumps(default)}`"
        lines.append(f"| `{name}` | {shown} | {_markdown(option['description'])} |")
    return "\n".join(lines) + "\n"


def _readme(role: str, description: str | list[str]) -> str:
    return (
        f"# npuops.ascend.{role}\n\n<!-- {_NOTICE} -->\n\n{_markdown(description)}\n\n"
        f"`ansible-doc -t role npuops.ascend.{role}` lists its variables. "
        "[Roles and modules](../../docs/roles.md) describes it.\n"
    )


def _specs(role: str, description: str, options: dict[str, Any]) -> str:
    summary = yaml.safe_load((ROOT / "roles" / role / "meta/main.yml").read_text())["galaxy_info"]["description"]
    lines = ["---", f"# {_NOTICE}", "argument_specs:", "  main:", f"    short_description: {summary}"]
    lines += ["    description:", "      - >-", *(f"        {each}" for each in re.split(r"(?<=[.;]) ", description))]
    lines.append("    options:")
    for name, option in options.items():
        secret = ", no_log: true" if option.get("no_log") else ""
        lines.append(f"      {name}: {{type: raw{secret}, description: As in the role C(npuops.ascend.vllm).}}")
    return "\n".join(lines) + "\n"


def derived() -> dict[str, str]:
    front = yaml.safe_load((ROOT / _SOURCE).read_text())["argument_specs"]["main"]
    files = {
        dashboard.PATH: dashboard.text(),
        "docs/variables.md": _reference(front["options"]),
        "roles/vllm/README.md": _readme("vllm", front["description"]),
    }
    for role, (description, pattern) in _ROLES.items():
        options = {name: option for name, option in front["options"].items() if re.fullmatch(pattern, name)}
        files[f"roles/{role}/meta/argument_specs.yml"] = _specs(role, description, options)
        files[f"roles/{role}/README.md"] = _readme(role, description)
    return files


if __name__ == "__main__":
    for path, text in derived().items():
        (ROOT / path).write_text(text)
