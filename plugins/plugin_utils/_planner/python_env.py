"""The engine in a Python environment on the host."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Iterator
from typing import Any

from ...module_utils._errors import AscendError
from ...module_utils._processes import SERVICE_VARIABLE
from ...module_utils._service.store import Store
from . import driver, environment
from .knowledge import table
from .model import Model
from .new_environment import NewEnvironment
from .release import digest
from .rendering import render
from .runtime import Enclosure, Runtime
from .versions import Release, numbers, series, stack_of

_STACK = ("vllm", "vllm-ascend", "torch", "torch-npu", "triton", "triton-ascend", "transformers")
_CANN = {
    "toolkit": "The CANN toolkit is missing: there is no ascend-toolkit/set_env.sh",
    "atb": "NNAL is missing, and with it libatb.so: there is no nnal/atb/set_env.sh",
}


class PythonEnv(Runtime):
    _env: dict[str, Any]
    _made_for: str | None = None  # the release, if the collection makes the environment

    def _find(self) -> tuple[dict[str, Any], str]:
        """What the environment holds, and why it is the one."""
        if self._settings.python_env:
            return self._facts["python_envs"][self._settings.python_env], "set by vllm_python_env"
        new = NewEnvironment(self._settings, self._facts, self._proven.get("runtime", {}).get("made_for"))
        self._made_for = new.version
        if new.prefix in self._facts["python_envs"]:
            return self._facts["python_envs"][new.prefix], "made for these settings"
        self.build = new.order(self._notes)
        return new.prediction(), "to be made for these settings"

    def release(self, _can_run_model: Callable[[Release], bool]) -> Release:
        env, why = self._find()
        if "error" in env:
            raise AscendError(env["error"], env["cause"])
        if not env["has_command"]:
            raise AscendError(f"{env['prefix']} has no vllm command. Install vllm and vllm-ascend there.", "not_found")
        self._env = env
        self._notes.blockers += [
            f"{what} under /usr/local/Ascend or ~/Ascend. Install it, in the version of the rest of CANN."
            for script, what in _CANN.items()
            if not env[script]
        ]
        release = Release(env["packages"].get("vllm-ascend"))
        objections = [] if self.build else list(self._objections(release))
        if objections:
            self._notes.doubt("\n".join(objections))
        refs = "".join(f", {name} from git {each['ref']} ({each['commit'][:9]})" for name, each in env["git"].items())
        self._notes.because(f"environment {env['prefix']}", f"{why}; it has {release}{refs}")
        return release

    def whereabouts(self) -> dict[str, str | None]:
        return {"image": None, "python_env": self._env["prefix"]}

    def _objections(self, release: Release) -> Iterator[str]:
        packages, prefix, asked = self._env["packages"], self._env["prefix"], self._settings.version
        if not release.version:
            yield f"{prefix} has no vllm-ascend, without which vLLM finds no NPU. Install it there."
            return
        if asked and series(asked) != series(release.version):
            yield f"vllm_version is {asked}, but {prefix} has {release}. Unset it, or name another environment."
        built_with = stack_of(release.version)
        if built_with:
            lowest, highest = built_with["python"]
            if not numbers(lowest) <= numbers(self._env["python"]) <= numbers(highest):
                yield f"{release} runs on Python {lowest} to {highest}, but {prefix} has {self._env['python']}."
            for package in ("vllm", "torch", "torch-npu"):
                needed, found = built_with[package.replace("-", "_")], packages.get(package)
                if series(found or "") != series(needed):
                    yield f"{release} needs {package} {needed}, but {prefix} has {found or 'none'}."
        for package in table("chips")[self._facts["npus"]["family"]].get("refused_packages", []):
            if package in packages:
                yield f"{package} does not work on this chip. Run `{prefix}/bin/pip uninstall {package}`."

    def _places(self) -> tuple[str, dict[str, str]]:
        """The driver's folder as the engine sees it, and the variables that say where the engine writes."""
        service = Store(**self._facts["store"]).service(self._settings.name)
        kept = {
            "VLLM_CACHE_ROOT": service.path("cache", "vllm"),
            "TRITON_CACHE_DIR": service.path("cache", "triton"),
            "ASCEND_PROCESS_LOG_PATH": service.path("logs", "cann"),
        }
        self._notes.because(", ".join(kept), "caches and CANN's logs stay in the service's folder")
        return self._facts["host"]["driver_dir"], kept

    def traces(self) -> str:
        return Store(**self._facts["store"]).service(self._settings.name).path("cache", "traces")

    def environment(self) -> dict[str, str]:
        driver_dir, kept = self._places()
        found = {
            "PATH": f"{self._env['prefix']}/bin:$PATH",
            "LD_PRELOAD": environment.jemalloc(None, self._facts["host"]["architecture"]),
            "LD_LIBRARY_PATH": ":".join(["$LD_LIBRARY_PATH", *self._env["libraries"], *driver.libraries(driver_dir)]),
        }
        self._notes.because(", ".join(found), "what activating the environment and logging in would set")
        if self._made_for:
            found["PYTHONNOUSERSITE"] = "1"
            self._notes.because("PYTHONNOUSERSITE", "packages in ~/.local must not hide those that were checked")
        if self._env["compiler"]:
            found.update(dict.fromkeys(("CC", "CXX"), self._env["compiler"]))
            self._notes.because("CC, CXX", "Triton compiles C++ with CC, and the environment's g++ is the newer one")
        return {**found, **kept}

    def enclose(self, model: Model, chosen: list[dict[str, Any]], port: int, cores: list[int] | None) -> Enclosure:
        env, service = self._env, Store(**self._facts["store"]).service(self._settings.name)
        self._notes.blockers += driver.blockers(self._facts["npus"]["form_factor"], driver.nodes_of(chosen)[1])
        scripts = [script for script in (env["toolkit"], env["atb"], *env["custom_operators"]) if script]
        stack = {name: env["packages"][name] for name in _STACK if name in env["packages"]}
        runtime = {
            "kind": "python",
            "prefix": env["prefix"],
            "packages": stack,
            "git": env["git"],
            "made_for": self._made_for,
        }
        return Enclosure(
            run_script=render("vllm_service", "run.sh", service=service, marker=SERVICE_VARIABLE),
            setup_scripts=[shlex.quote(script) for script in scripts],
            identity=digest([env["python"], stack]),
            required_paths=[os.path.join(model.path, "config.json"), f"{env['prefix']}/bin/vllm", *scripts],
            plan={"image": None, "container": None, "python_env": env["prefix"]},
            record={"image": None, "runtime": runtime},
        )
