"""The engine in a Python environment on the host."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from ....module_utils._contract.errors import AscendError
from ....module_utils._store.store import Store
from ....module_utils._system.processes import SERVICE_VARIABLE
from ....module_utils._system.users import as_user
from ..._catalog.catalog import table
from ..._catalog.versions import EngineVersion, numbers, series, stack_of
from ..digest import digest
from ..engine import environment
from ..model.model import Model
from ..resources import account, driver
from ..templates import render
from .base import LaunchSpec, Runtime
from .new_environment import NewEnvironment

if TYPE_CHECKING:
    from ....module_utils._contract.causes import Failure
    from ....module_utils._contract.facts import PythonEnvFacts
    from ....module_utils._contract.npus import Device
    from ....module_utils._contract.records import Location, RuntimeRecord

_STACK = ("vllm", "vllm-ascend", "torch", "torch-npu", "triton", "triton-ascend", "transformers")
_CANN = {
    "toolkit": "The CANN toolkit is missing: there is no ascend-toolkit/set_env.sh",
    "atb": "NNAL is missing, and with it libatb.so: there is no nnal/atb/set_env.sh",
}


class PythonEnv(Runtime):
    _env: PythonEnvFacts
    _made_for: str | None = None  # the version, if the collection makes the environment

    def _find(self) -> tuple[PythonEnvFacts | Failure, str]:
        """Return what the environment holds, and why it is the one."""
        if self._settings.python_env:
            return self._facts["python_envs"][self._settings.python_env], "set by vllm_python_env"
        deployed_version = self._proven["runtime"].get("made_for") if self._proven else None
        new = NewEnvironment(self._settings, self._facts, deployed_version)
        self._made_for = new.version
        if new.prefix in self._facts["python_envs"]:
            return self._facts["python_envs"][new.prefix], "made for these settings"
        self.build = new.order(self._notes)
        return new.prediction(), "to be made for these settings"

    def choose_version(self, _can_run_model: Callable[[EngineVersion], bool]) -> EngineVersion:
        env, why = self._find()
        if "error" in env:
            raise AscendError.of(env)
        if not env["has_command"]:
            raise AscendError(f"{env['prefix']} has no vllm command. Install vllm and vllm-ascend there.", "not_found")
        self._env = env
        self._notes.blockers += [
            f"{what} under /usr/local/Ascend or ~/Ascend. Install it, in the version of the rest of CANN."
            for script, what in _CANN.items()
            if not dict(env)[script]
        ]
        version = EngineVersion(env["packages"].get("vllm-ascend"))
        incompatibilities = [] if self.build else list(self._incompatibilities(version))
        if incompatibilities:
            self._notes.refuse_unless_forced("\n".join(incompatibilities))
        refs = "".join(f", {name} from git {each['ref']} ({each['commit'][:9]})" for name, each in env["git"].items())
        self._notes.explain(f"environment {env['prefix']}", f"{why}; it has {version}{refs}")
        return version

    def location(self) -> Location:
        return {"image": None, "python_env": self._env["prefix"]}

    def _incompatibilities(self, version: EngineVersion) -> Iterator[str]:
        packages, prefix, asked = self._env["packages"], self._env["prefix"], self._settings.version
        if not version.number:
            yield f"{prefix} has no vllm-ascend, without which vLLM finds no NPU. Install it there."
            return
        if asked and series(asked) != series(version.number):
            yield f"vllm_version is {asked}, but {prefix} has {version}. Unset it, or name another environment."
        built_with = stack_of(version.number)
        if built_with:
            lowest, highest = built_with["python"]
            if not numbers(lowest) <= numbers(self._env["python"] or "") <= numbers(highest):
                yield f"{version} runs on Python {lowest} to {highest}, but {prefix} has {self._env['python']}."
            needs = {"vllm": built_with["vllm"], "torch": built_with["torch"], "torch-npu": built_with["torch_npu"]}
            for package, needed in needs.items():
                found = packages.get(package)
                if series(found or "") != series(needed):
                    yield f"{version} needs {package} {needed}, but {prefix} has {found or 'none'}."
        for package in table("chips")[self._facts["npus"]["family"]].get("refused_packages", []):
            if package in packages:
                yield f"{package} does not work on this chip. Run `{prefix}/bin/pip uninstall {package}`."

    def _places(self) -> tuple[str, dict[str, str]]:
        """Return the driver's folder as the engine sees it, and the variables that say where the engine writes."""
        instance = Store.of(self._facts["store"]).instance(self._settings.id)
        kept = {
            "VLLM_CACHE_ROOT": instance.path("cache", "vllm"),
            "TRITON_CACHE_DIR": instance.path("cache", "triton"),
            "ASCEND_PROCESS_LOG_PATH": instance.path("logs", "cann"),
        }
        self._notes.explain(", ".join(kept), "caches and CANN's logs stay in the service's folder")
        return self._facts["system"]["driver_dir"], kept

    def traces(self) -> str:
        return Store.of(self._facts["store"]).instance(self._settings.id).path("cache", "traces")

    def environment(self) -> dict[str, str]:
        driver_dir, kept = self._places()
        found = {
            "PATH": f"{self._env['prefix']}/bin:$PATH",
            "LD_PRELOAD": environment.jemalloc(None, self._facts["system"]["architecture"]),
            "LD_LIBRARY_PATH": ":".join(["$LD_LIBRARY_PATH", *self._env["libraries"], *driver.libraries(driver_dir)]),
        }
        self._notes.explain(", ".join(found), "what activating the environment and logging in would set")
        if self._made_for:
            found["PYTHONNOUSERSITE"] = "1"
            self._notes.explain("PYTHONNOUSERSITE", "packages in ~/.local must not hide those that were checked")
        if self._env["compiler"]:
            found.update(dict.fromkeys(("CC", "CXX"), self._env["compiler"]))
            self._notes.explain("CC, CXX", "Triton compiles C++ with CC, and the environment's g++ is the newer one")
        cache = Store.of(self._facts["store"]).instance(self._settings.id).path("cache")
        return {**found, **kept, **(account.variables(self._account, cache) if self._account else {})}

    def launch_spec(self, model: Model, chosen: list[Device], port: int, cores: list[int] | None) -> LaunchSpec:
        env, instance = self._env, Store.of(self._facts["store"]).instance(self._settings.id)
        self._notes.blockers += driver.blockers(self._facts["npus"]["form_factor"], driver.nodes_of(chosen)[1])
        scripts = [script for script in (env["toolkit"], env["atb"], *env["custom_operators"]) if script]
        stack = {name: env["packages"][name] for name in _STACK if name in env["packages"]}
        runtime: RuntimeRecord = {
            "kind": "python",
            "prefix": env["prefix"],
            "packages": stack,
            "git": env["git"],
            "made_for": self._made_for,
        }
        return LaunchSpec(
            run_script=render(
                "vllm_service",
                "run.sh",
                instance=instance,
                marker=SERVICE_VARIABLE,
                as_user=as_user(self._account) if self._account else [],
            ),
            setup_scripts=[shlex.quote(script) for script in scripts],
            identity=digest([env["python"], stack]),
            required_paths=[os.path.join(model.path, "config.json"), f"{env['prefix']}/bin/vllm", *scripts],
            location={"image": None, "python_env": env["prefix"]},
            container=None,
            image=None,
            runtime=runtime,
        )
