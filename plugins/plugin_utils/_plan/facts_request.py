"""Say what has to be read on a host before its plan can be made."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._settings.settings import Settings
from .model import origins
from .resources import driver, host_paths
from .runtimes import images, mindspore
from .topology import topology

if TYPE_CHECKING:
    from ...module_utils._contract.facts import ContainerRequest, FactsRequest, ModelRequest


def facts_request(settings: Settings, salt: str, with_models: bool = True, with_engines: bool = True) -> FactsRequest:
    started = [service for service in settings.services if service.state == "started" and with_engines]
    models: dict[str, ModelRequest] = {
        each.name: {"wanted": each.model, "origin": origins.origin_of(each)}
        for service in started
        for each in (service, service.draft)
        if with_models and each and each.model and not (each is service and service.plan_config)
    }
    in_containers: dict[str, ContainerRequest] = {
        each.name: {"container": each.container_name, "python_env": each.python_env, **models.pop(each.name)}
        for each in started
        if each.runtime == "existing_container" and each.container_name and each.name in models
    }
    named = [(image, each) for each in started if (image := mindspore.named_image(each))]
    return {
        "npu_smi": settings.npu_smi,
        "salt": salt,
        "data_home": settings.data_home,
        "users": {
            each.name: {
                "name": each.user,
                "is_in_container": each.runtime == "container",
                "python_env": each.python_env,
            }
            for each in started
            if each.user
        },
        "instances": [each for service in settings.services for each in topology.ids_of(service)],
        "models": models,
        "existing_containers": in_containers,
        "python_envs": sorted({each.python_env for each in started if each.runtime == "python" and each.python_env}),
        "builds": any(each.makes_environment or each.install == "source" for each in started),
        "python_bases": [each.python_base for each in started if each.python_base],
        "model_paths": settings.model_paths + [service.download_dir for service in started],
        "paths": sorted({path for service in started for path in host_paths.paths_to_check(service)}),
        "driver_paths": driver.paths_to_check(),
        "images": [image for image, _service in named],
        "custom_images": [image for image, service in named if not images.is_official(image, service)],
        "may_pull": any(service.version for service in started),
    }
