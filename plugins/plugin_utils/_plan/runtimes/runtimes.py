"""The places where an engine can run, and the settings that each of them refuses."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....module_utils._contract.errors import AscendError
from ....module_utils._system.text import listing
from ..._settings.settings import ServiceSettings, Settings
from ..instance import InstanceSettings
from ..notes import Notes
from .base import Runtime
from .container import InContainer
from .existing_container import InExistingContainer
from .mindspore import InMindSporeContainer
from .python_env import PythonEnv

if TYPE_CHECKING:
    from ....module_utils._contract.facts import Facts

_RUNTIMES: dict[tuple[str, str], type[Runtime]] = {
    ("container", "ascend"): InContainer,
    ("container", "mindspore"): InMindSporeContainer,
    ("existing_container", "ascend"): InExistingContainer,
    ("python", "ascend"): PythonEnv,
}


def runtime_for(settings: InstanceSettings, facts: Facts, notes: Notes) -> Runtime:
    return _RUNTIMES[settings.runtime, settings.engine](settings, facts, notes)


def _named(**values: object) -> str:
    return listing(f"vllm_{name}" for name, value in values.items() if value)


def require_consistent(service: ServiceSettings, settings: Settings) -> None:
    runtime, from_source = service.runtime, service.install == "source"
    of_containers = _named(
        image=service.image,
        mounts=service.mounts,
        docker_args=service.docker_args.words,
        network=service.network != "host",
    )
    of_new_environments = _named(
        python_base=service.python_base,
        pip_wheels=service.pip_wheels,
        pip_packages=service.pip_packages,
        install=from_source and service.engine == "ascend",
    )
    faults = [
        ((runtime, service.engine) not in _RUNTIMES, "vllm_engine=mindspore needs vllm_runtime=container."),
        (
            (runtime != "python" and settings.supervisor != "systemd")
            or (runtime == "container" and service.python_env),
            "vllm_python_env, and any vllm_supervisor but systemd, need vllm_runtime=python.",
        ),
        (
            runtime == "existing_container" and not service.container_name,
            "vllm_runtime is existing_container. Name the container in vllm_container_name.",
        ),
        (
            runtime != "container" and of_containers,
            f"vllm_runtime is {runtime}, so the collection makes no container for {of_containers}. Unset that.",
        ),
        (
            of_new_environments and not service.makes_environment,
            f"{of_new_environments} is for a new environment, which takes vllm_runtime=python and no vllm_python_env.",
        ),
        (
            service.user and (settings.supervisor != "systemd" or runtime == "existing_container"),
            "vllm_user needs root, and a container or an environment of the service's own. Unset it.",
        ),
        (service.git_sources and not from_source, "vllm_git_sources needs vllm_install=source."),
        (from_source and service.image, "vllm_install=source builds the image. Unset it, or vllm_image."),
        (from_source and service.bundle, "A bundle has no sources. Unset vllm_install, or vllm_bundle."),
    ]
    for applies, fault in faults:
        if applies:
            raise AscendError(fault, "bad_input")
