"""The engine in a Python environment that the host has."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterator
from typing import Any

from ...module_utils._errors import AscendError
from ...module_utils._processes import SERVICE_VARIABLE
from ...module_utils._service.store import Store
from . import driver, environment
from .knowledge import table
from .model import Model
from .notes import Notes
from .release import digest
from .rendering import render
from .runtime import Enclosure
from .settings import ServiceSettings
from .versions import Release, order

_STACK = ("vllm", "vllm-ascend", "torch", "torch-npu", "triton", "triton-ascend", "transformers")
_CANN = {
    "toolkit": "The CANN toolkit is missing: there is no ascend-toolkit/set_env.sh",
    "atb": "NNAL is missing, and with it libatb.so: there is no nnal/atb/set_env.sh",
}


def environment_of(settings: ServiceSettings, facts: dict[str, Any]) -> dict[str, Any]:
    found = facts["python_envs"][settings.python_env]
    if "error" in found:
        raise AscendError(found["error"], found["cause"])
    return found


class PythonEnv:
    sees_all_cards = True

    def __init__(self, settings: ServiceSettings, facts: dict[str, Any], notes: Notes) -> None:
        self._settings, self._facts, self._notes = settings, facts, notes
        self._env = environment_of(settings, facts)
        self._service = Store(**facts["store"]).service(settings.name)

    def release(self, _can_run_model: Callable[[Release], bool]) -> Release:
        env = self._env
        if not env["has_command"]:
            raise AscendError(f"{env['prefix']} has no vllm command. Install vllm and vllm-ascend there.", "not_found")
        self._notes.blockers += [
            f"{what} under /usr/local/Ascend or ~/Ascend. Install it, in the version of the rest of CANN."
            for script, what in _CANN.items()
            if not env[script]
        ]
        release = Release(env["packages"].get("vllm-ascend"))
        objections = list(self._objections(release))
        if objections:
            self._notes.doubt("\n".join(objections))
        self._notes.because(f"environment {env['prefix']}", f"set by vllm_python_env; it has {release}")
        return release

    def _objections(self, release: Release) -> Iterator[str]:
        packages, prefix, asked = self._env["packages"], self._env["prefix"], self._settings.version
        if not release.version:
            yield f"{prefix} has no vllm-ascend, without which vLLM finds no NPU. Install it there."
            return
        if asked and _series(asked) != _series(release.version):
            yield f"vllm_version is {asked}, but {prefix} has {release}. Unset it, or name another environment."
        built_with = next(
            (row for name, row in table("releases").items() if _series(name) == _series(release.version)), None
        )
        if built_with:
            lowest, highest = built_with["python"]
            if not _numbers(lowest) <= _numbers(self._env["python"]) <= _numbers(highest):
                yield f"{release} runs on Python {lowest} to {highest}, but {prefix} has {self._env['python']}."
            for package in ("vllm", "torch", "torch-npu"):
                needed, found = built_with[package.replace("-", "_")], packages.get(package)
                if _series(found or "") != _series(needed):
                    yield f"{release} needs {package} {needed}, but {prefix} has {found or 'none'}."
        for package in table("chips")[self._facts["npus"]["family"]].get("refused_packages", []):
            if package in packages:
                yield f"{package} does not work on this chip. Run `{prefix}/bin/pip uninstall {package}`."

    def cores(self, _indexes: list[int], _devices: list[dict[str, Any]]) -> None:
        """An engine that sees every card divides the cores among all of them by itself."""

    def environment(self) -> dict[str, str]:
        drivers = [f"{self._facts['host']['driver_dir']}/lib64{each}" for each in ("", "/common", "/driver")]
        found = {
            "PATH": f"{self._env['prefix']}/bin:$PATH",
            "LD_PRELOAD": environment.jemalloc(None, self._facts["host"]["architecture"]),
            "LD_LIBRARY_PATH": ":".join(["$LD_LIBRARY_PATH", *self._env["libraries"], *drivers]),
        }
        self._notes.because(", ".join(found), "what activating the environment and logging in would set")
        kept = {
            "VLLM_CACHE_ROOT": self._service.path("cache", "vllm"),
            "TRITON_CACHE_DIR": self._service.path("cache", "triton"),
            "ASCEND_PROCESS_LOG_PATH": self._service.path("logs", "cann"),
        }
        self._notes.because(", ".join(kept), "caches and CANN's logs stay in the service's folder")
        if self._env["compiler"]:
            found.update(dict.fromkeys(("CC", "CXX"), self._env["compiler"]))
            self._notes.because("CC, CXX", "Triton compiles C++ with CC, and the environment's g++ is the newer one")
        return {**found, **kept}

    def enclose(self, model: Model, chosen: list[dict[str, Any]], port: int, cores: list[int] | None) -> Enclosure:
        env = self._env
        absent = [f"/dev/davinci{each['index']}" for each in chosen if not each["node"]]
        self._notes.blockers += driver.blockers(self._facts["npus"]["form_factor"], absent)
        scripts = [script for script in (env["toolkit"], env["atb"], *env["custom_operators"]) if script]
        stack = {name: env["packages"][name] for name in _STACK if name in env["packages"]}
        return Enclosure(
            run_script=render("vllm_service", "run.sh", service=self._service, marker=SERVICE_VARIABLE),
            setup_scripts=[shlex.quote(script) for script in scripts],
            identity=digest([env["python"], stack]),
            required_paths=[f"{env['prefix']}/bin/vllm", *scripts],
            plan={"image": None, "container": None, "python_env": env["prefix"]},
            record={"image": None, "runtime": {"kind": "python", "prefix": env["prefix"], "packages": stack}},
        )


def _series(version: str) -> tuple[float, ...]:
    """A build from source calls itself 0.19.1rc2.dev0 or 0.19.1+empty; both are 0.19.1."""
    return (order(version) or ())[:3]


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
