"""Read, in one call, all that a plan needs and the public modules do not read. Nothing here changes the host."""

from __future__ import annotations

import concurrent.futures
import hashlib
import os
import platform
import sys
from typing import TYPE_CHECKING, Callable, TypeVar

from .._contract.errors import AscendError
from .._model import folder
from .._model.locating import Locator
from .._npu import smi
from .._store import data_home
from .._store.routes import read_routes
from .._store.secret_files import ENV, KEYS, salted_digest
from .._store.store import Instance, Store
from .._store.units import has_systemd, unit_of
from .._system import command, python
from .._system.files import free_bytes, list_directory, read_bytes, read_key_values, read_text
from .._system.ports import listening_ports
from .._system.users import expand_home
from . import existing_container, python_env, toolchain, users
from .images import read_images
from .paths import describe_path, in_driver_folder, is_usable

if TYPE_CHECKING:
    from .._contract.causes import Failure
    from .._contract.facts import (
        FactsRequest,
        HostFacts,
        InsideFacts,
        InsideRequest,
        InstanceFacts,
        PythonEnvFacts,
        SystemFacts,
    )
    from .._contract.models import ModelLocation

_Result = TypeVar("_Result")


def read_host(store: Store, request: FactsRequest, archive: str = "") -> HostFacts:
    """Read the host. `archive` is this code in base64, for reading inside existing containers."""
    ids = sorted({*request["instances"], *(each.id for each in store.instances())})
    instances = {each: read_instance(store.instance(each), request["salt"]) for each in ids}
    records = [each["proven"] for each in instances.values() if each["proven"]]
    deployed = {record["service"]: record["model"] for record in records}
    prefixes = request["python_envs"] + (python_env.built(store.home) if request["builds"] else [])
    locator = Locator(request["model_paths"])

    def inside(name: str) -> InsideFacts | Failure:
        return _or_failure(lambda: existing_container.read(name, request, deployed.get(name), archive))

    def environment(path: str) -> PythonEnvFacts | Failure:
        return _or_failure(lambda: python_env.read(path))

    def model(name: str) -> ModelLocation | Failure:
        return _or_failure(lambda: locator.locate(request["models"][name], deployed.get(name)))

    with concurrent.futures.ThreadPoolExecutor() as pool:
        images = pool.submit(read_images, store, request, records)
        insides, environments = pool.map(inside, request["existing_containers"]), pool.map(environment, prefixes)
        models = {name: model(name) for name in request["models"]}
    home = request["data_home"] and os.path.abspath(expand_home(request["data_home"]))
    for each in request["instances"] if home else []:
        data_home.require_usable(store, home or "", each)
    return {
        "store": store.location(),
        "data_home": home,
        "users": {name: users.read(each, models.get(name)) for name, each in request["users"].items()},
        "system": _system(home or store.home),
        "npu_smi": request["npu_smi"] and expand_home(request["npu_smi"]),
        "docker": images.result(),
        "python_envs": dict(zip(prefixes, environments)),
        "toolchain": toolchain.read(request["python_bases"]) if request["builds"] else None,
        "inside": dict(zip(request["existing_containers"], insides)),
        "models": models,
        "paths": {path: describe_path(path) for path in request["paths"]},
        "driver_paths": list(filter(is_usable, in_driver_folder(request["driver_paths"]))),
        "instances": instances,
        "claims": store.claims(),
        "routers": list_directory(os.path.join(store.home, "routers")),
        "routes": read_routes(Store().home),
    }


def read_from_inside(request: InsideRequest) -> InsideFacts:
    """Read the facts inside somebody's container, where Ansible cannot run the modules."""
    model = _or_failure(lambda: Locator(request["model_paths"]).locate(request, request["deployed"]))
    return {
        "model": model,
        "readings": {} if "error" in model else {path: folder.read(path) for path in model["folders"]},
        "environment": _or_failure(lambda: python_env.read(request["python_env"])),
        "paths": {path: describe_path(path) for path in request["paths"]},
        "driver_paths": list(filter(is_usable, request["driver_paths"])),
        "listening": listening_ports(),
    }


def read_npu_smi_output(npu_smi: str | None) -> list[str]:
    """Return what npu-smi prints, for the report of a bug."""
    try:
        finished = smi.run_info(smi.find(npu_smi), smi.DEFAULT_TIMEOUT)
    except AscendError as error:
        return [str(error)]
    return [*finished.output.splitlines()[:500], f"(exit code {finished.exit_code})"]


def _or_failure(read: Callable[[], _Result]) -> _Result | Failure:
    try:
        return read()
    except AscendError as error:
        return error.as_failure()


def _system(home: str) -> SystemFacts:
    os_release = read_key_values("/etc/os-release")
    return {
        "architecture": platform.machine(),
        "os": " ".join(os_release.get(key, "") for key in ("ID", "ID_LIKE")).lower().strip(),
        "os_name": os_release.get("PRETTY_NAME", platform.system()),
        "kernel": platform.release(),
        "python": python.lasting_path(),
        "python_version": list(sys.version_info[:2]),
        "glibc": platform.libc_ver()[1],
        "has_nginx": command.which("nginx") is not None,
        "root": os.geteuid() == 0,
        "systemd": has_systemd(),
        "cpus": read_text("/sys/devices/system/cpu/online").strip(),
        "driver_dir": smi.driver_dir(),
        "listening": listening_ports(),
        "free_bytes": free_bytes(home),
    }


def read_instance(instance: Instance, salt: str) -> InstanceFacts:
    unit = unit_of(instance)
    is_foreign = unit.is_foreign()
    supervisor = instance.path("supervisor.pyz")
    return {
        "exists": os.path.isdir(instance.home) and not instance.is_foreign(),
        "proven": instance.proven(),
        "previous": instance.previous(),
        "on_trial": instance.is_changing(),
        "last_rollout": instance.last_rollout(),
        "status": instance.status(),
        "files": {
            name: read_text(instance.path("proven", name))
            for name in list_directory(instance.path("proven"))
            if name.endswith((".sh", ".py", ".conf"))
        },
        "unit": "" if is_foreign else unit.text(),
        "unit_path": unit.path,
        "drop_ins": [name for name in list_directory(f"{unit.path}.d") if name.endswith(".conf")],
        "data_home": data_home.of(instance),
        "unit_is_foreign": is_foreign,
        "enabled": unit.is_enabled(),
        "supervisor": hashlib.sha256(read_bytes(supervisor)).hexdigest() if os.path.exists(supervisor) else None,
        "guarded": instance.is_guarded(),
        "damaged": instance.damaged_files(),
        "secret_digests": {
            name: salted_digest(salt, read_text(instance.path("secrets", name)))
            for name in (KEYS, ENV)
            if instance.linked_release("proven") and not instance.secret_files.are_hidden()
        },
    }
