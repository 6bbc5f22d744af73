"""The Docker CLI, limited to what 18.09 (openEuler's) understands."""

from __future__ import annotations

import json
from typing import Any

from . import _command
from ._errors import AscendError
from ._files import free_bytes

SERVICE_LABEL = "npuops.ascend.service"
SHELL_LABEL = "npuops.ascend.shell"  # on a working container: a hash of how it was created


def docker(*arguments: str, timeout: float = 30, given: bytes | None = None) -> _command.Finished:
    return _command.run(["docker", *arguments], timeout, given=given)


def _required(*arguments: str) -> str:
    if not _command.which("docker"):
        raise AscendError("Docker is not installed. Install Docker 18.09 or later.", "docker_missing")
    finished = docker(*arguments)
    if finished.ok:
        return finished.stdout
    if "permission denied" in finished.output.lower():
        raise AscendError("This user may not use Docker. Use become, or join the docker group.", "docker_denied")
    raise AscendError(f"Docker does not answer ({finished.output}). Run `systemctl start docker`.", "docker_down")


def _inspect(kind: str, names: list[str]) -> list[dict[str, Any]]:
    """Those that exist: with one missing, Docker exits 1 and still prints the rest."""
    try:
        return json.loads(docker(kind, "inspect", "--", *names).stdout) if names else []
    except ValueError:
        return []


def containers() -> list[dict[str, Any]]:
    """Every container, running or not."""
    return [_summarize(each) for each in _inspect("container", _required("ps", "-aq").split())]


def container(name: str) -> dict[str, Any] | None:
    return next((_summarize(each) for each in _inspect("container", [name])), None)


def _summarize(details: dict[str, Any]) -> dict[str, Any]:
    host_config, config = details["HostConfig"], details["Config"]
    by_runtime = _environment(config).get("ASCEND_VISIBLE_DEVICES", "") if host_config["Runtime"] == "ascend" else ""
    return {
        "id": details["Id"],
        "name": details["Name"].lstrip("/"),
        "running": details["State"]["Running"],
        "pid": details["State"]["Pid"],
        "service": (config.get("Labels") or {}).get(SERVICE_LABEL),
        "shell": (config.get("Labels") or {}).get(SHELL_LABEL),
        "nodes": [each["PathOnHost"] for each in host_config.get("Devices") or []]
        + [each["Source"] for each in details.get("Mounts") or [] if each.get("Source", "").startswith("/dev/")],
        "runtime_devices": by_runtime,
    }


def surroundings(name: str) -> dict[str, Any] | None:
    """What a service inside somebody's container has to live with."""
    for details in _inspect("container", [name]):
        host_config = details["HostConfig"]
        bindings = (details["NetworkSettings"].get("Ports") or {}).items()
        return {
            **_summarize(details),
            "image": details["Image"],
            "privileged": host_config["Privileged"],
            "host_network": host_config["NetworkMode"] == "host",
            "shm_bytes": None if host_config.get("IpcMode") == "host" else host_config.get("ShmSize"),
            "published": [
                {"inside": int(port.partition("/")[0]), "address": each[0]["HostIp"], "port": int(each[0]["HostPort"])}
                for port, each in sorted(bindings)
                if each and port.endswith("/tcp")
            ],
            "shared_folders": [
                each["Source"] for each in details.get("Mounts") or [] if each.get("Source") == each["Destination"]
            ],
        }
    return None


def _environment(config: dict[str, Any]) -> dict[str, str]:
    return dict(entry.partition("=")[::2] for entry in config.get("Env") or [])


def image_references() -> list[str]:
    lines = _required("images", "--format", "{{.Repository}}:{{.Tag}}").split()
    return sorted(line for line in set(lines) if "<none>" not in line)


def image(reference: str) -> dict[str, Any] | None:
    for details in _inspect("image", [reference]):
        config = details.get("Config") or {}
        return {
            "id": details["Id"],
            "tags": details.get("RepoTags") or [],
            "digests": details.get("RepoDigests") or [],
            "architecture": details.get("Architecture"),
            "entrypoint": config.get("Entrypoint") or [],
            "soc_version": _environment(config).get("SOC_VERSION"),
        }
    return None


def free_space() -> int:
    return free_bytes(docker("info", "--format", "{{.DockerRootDir}}").stdout.strip() or "/var/lib/docker")
