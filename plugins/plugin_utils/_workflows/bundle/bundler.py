"""Gather into a bundle what a service needs on a host that has no route out."""

from __future__ import annotations

import dataclasses
import email
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ....module_utils._contract.errors import AscendError
from ....module_utils._model.staging import Staging
from ....module_utils._npu.families import FAMILIES
from ....module_utils._operations.fetching import Fetch
from ....module_utils._system.files import make_directory, read_json, remove_file, write_atomically, write_json
from ....module_utils._system.text import redact, shorten
from ..._catalog.catalog import COLLECTION, collection_version, table
from ..._catalog.versions import newest_final
from ..._plan import bundle
from ..._plan.digest import digest
from ..._plan.model import origins
from ..._plan.model.variants import unfetched_for
from ..._plan.notes import Notes
from ..._plan.runtimes import images, mindspore, packages
from ..._settings.settings import ServiceSettings, Settings
from ..common import router_wheel

if TYPE_CHECKING:
    from ....module_utils._contract.models import Origin
    from ....module_utils._contract.orders import FetchOrder
    from ..._plan.types import BundledImage

# With --platform, pip still judges a dependency's markers by the machine that it runs on.
_PIP_AS_THE_HOST = """
import runpy, sys
from pip._vendor.packaging import markers
host = dict(platform_machine=sys.argv.pop(1), python_version=sys.argv.pop(1))
host.update(sys_platform="linux", platform_system="Linux")
own = markers.default_environment()
markers.default_environment = lambda: {**own, **host, "python_full_version": host["python_version"] + ".0"}
runpy.run_module("pip", run_name="__main__")
"""


class Bundler:
    def __init__(self, service: ServiceSettings, settings: Settings, say: Callable[[str], None]) -> None:
        if not service.bundle or not settings.bundle_board:
            raise AscendError(
                "Set vllm_bundle to the folder to fill, and vllm_bundle_board to the host's board "
                f"({', '.join(table('form_factors'))}).",
                "bad_input",
            )
        self._service = dataclasses.replace(service, bundle=None)
        self._settings, self._board, self._say = settings, settings.bundle_board, say
        folder = bundle.folder_of(service)
        exists = os.path.exists(os.path.join(folder, bundle.MANIFEST))
        self.bundle = bundle.Bundle.read(folder) if exists else bundle.Bundle(folder)
        self.changed = False

    def fill(self) -> None:
        make_directory(self.bundle.folder)
        self._add_collection()
        if self._service.runtime == "container":
            self._add_image()
        if self._service.makes_environment:
            self._add_wheels()
        router = router_wheel.part_for(self._settings.bundle_cpu)
        if self._service.split and not self._has(router):
            router_wheel.download(self._service, self._settings.bundle_cpu, os.path.dirname(self.bundle.path(router)))
            self._enter(router)
        for wanted in filter(None, (self._service, self._service.draft)):
            self._add_weights(wanted)

    def _has(self, part: str) -> bool:
        try:
            return bool(self.bundle.verify(part, sizes_only=True))
        except AscendError:
            return False

    def _enter(self, part: str) -> None:
        """Enter a part in the manifest, once it is whole."""
        made = self.bundle
        names = (
            [part]
            if os.path.isfile(made.path(part))
            else [f"{part}/{name}" for name in origins.sizes_in(made.path(part))]
        )
        for name in made.names_in(part):
            del made.files[name]
        for name in names:
            made.files[name] = {"size": os.path.getsize(made.path(name)), "sha256": bundle.checksum(made.path(name))}
        write_atomically(
            made.path("SHA256SUMS"), "".join(f"{each['sha256']}  {name}\n" for name, each in sorted(made.files.items()))
        )
        contents = {"images": made.images, "wheels": made.wheels, "files": made.files}
        write_json(made.path(bundle.MANIFEST), {"format": bundle.FORMAT, **contents})
        self.changed = True

    def _run(self, what: str, argv: list[str], advice: str, cwd: str | None = None, **variables: str) -> str:
        environment = {**os.environ, **packages.secret_variables(self._service), **variables}
        done = subprocess.run(
            argv, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=environment, cwd=cwd, check=False
        )
        if done.returncode:
            said = shorten(redact(done.stderr, self._service.secrets)[-600:], 600)
            raise AscendError(f"{what} could not be bundled: {said}\n{advice}", "bundle_failed")
        return done.stdout

    def _add_collection(self) -> None:
        name = f"npuops-ascend-{collection_version()}.tar.gz"
        with tempfile.TemporaryDirectory() as scratch:
            built = os.path.join(scratch, name)
            if (COLLECTION / "FILES.json").exists():  # an installed collection cannot be built, only packed again
                listed = [
                    each["name"] for each in read_json(str(COLLECTION / "FILES.json"))["files"] if each["name"] != "."
                ]
                with tarfile.open(built, "w:gz") as archive:
                    for member in ["MANIFEST.json", "FILES.json", *listed]:
                        archive.add(COLLECTION / member, member, recursive=False)
            else:
                command = [sys.executable, "-m", "ansible.cli.galaxy", "collection", "build", "--output-path", scratch]
                self._run("The collection", [*command, str(COLLECTION)], "Check this clone with `git status`.")
            if not self._has(name) or _file_list(built) != _file_list(self.bundle.path(name)):
                shutil.copyfile(built, self.bundle.path(name))
                self._enter(name)

    def _add_image(self) -> None:
        service, cpu = self._service, self._settings.bundle_cpu
        reference = mindspore.named_image(service) or images.official(
            service, table("form_factors")[self._board], service.image_os
        )
        name = re.sub(r"[^\w.-]", "_", f"{reference.rpartition('/')[2]}-{cpu}-{digest(reference)[:6]}.tar")
        if self._has(f"images/{name}"):
            return
        if "@" in reference:
            raise AscendError(
                f"`docker load` keeps no digest, so {reference} cannot be bundled. Name a tag.", "bad_input"
            )
        if not shutil.which("skopeo"):
            raise AscendError("Bundling an image for another machine takes skopeo. Install that package.", "not_found")
        self._say(f"downloading {reference} for {cpu}")
        folder, architecture = self.bundle.path("images"), images.DOCKER_ARCHITECTURES[cpu]
        make_directory(folder)
        remove_file(os.path.join(folder, name))
        advice = "Check the name, vllm_image_repository and vllm_registry_login."
        with tempfile.TemporaryDirectory() as scratch:
            login = images.registry_config(reference, service)
            write_atomically(f"{scratch}/auth.json", login or "", 0o600)
            command = ["skopeo", "--override-os=linux", f"--override-arch={architecture}", "copy", "--retry-times=2"]
            command += [f"--src-authfile={scratch}/auth.json"] if login else []
            self._run(
                reference, [*command, f"docker://{reference}", f"docker-archive:{name}:{reference}"], advice, folder
            )
        inspect = ["skopeo", "inspect", "--format={{.Architecture}}", f"docker-archive:{name}"]
        found = self._run(reference, inspect, advice, folder).strip()
        if found != architecture:
            remove_file(os.path.join(folder, name))
            raise AscendError(f"{reference} exists only for {found}, and vllm_bundle_cpu is {cpu}.", "wrong_image")
        entry: BundledImage = {"reference": reference, "cpu": cpu, "file": f"images/{name}"}
        if entry not in self.bundle.images:
            self.bundle.images.append(entry)
        self._enter(f"images/{name}")

    def _add_wheels(self) -> None:
        service, cpu, python = self._service, self._settings.bundle_cpu, self._settings.bundle_python
        family = next((each.name for each in FAMILIES if each.form_factor == self._board), "310p")
        chosen = packages.Packages(service, service.version or newest_final(), family, cpu)
        chosen.require_wheels_for_the_chip(Notes(service.force))
        part = f"wheels/{chosen.version}-{cpu}-{python}"
        before = [pin for each in self.bundle.wheels if each["folder"] == part for pin in each["pins"]]
        if self._has(part) and set(service.pip_packages) <= set(before):
            return
        self._say(f"downloading the wheels of vllm-ascend {chosen.version} for {cpu} and Python {python}")
        # In the same runs as on the host: together they would ask for two releases of torch.
        self._download_wheels(chosen, part, f"vllm=={chosen.stack['vllm']}")
        self._download_wheels(chosen, part, chosen.plugin, "--no-deps")
        overruled = chosen.overruled(service.pip_packages)
        needed = [each for each in _requirements(self.bundle.path(part)) if packages.name_of(each) not in overruled]
        self._download_wheels(chosen, part, *needed, packages.HUB_CLIENT, *service.pip_packages)
        if chosen.triton:
            self._download_wheels(chosen, part, chosen.triton)
        pins = sorted({*service.pip_packages, *before})
        self.bundle.wheels = [each for each in self.bundle.wheels if each["folder"] != part]
        self.bundle.wheels.append(
            {"version": chosen.version, "cpu": cpu, "python": python, "folder": part, "pins": pins}
        )
        self._enter(part)

    def _download_wheels(self, chosen: packages.Packages, part: str, *arguments: str) -> None:
        cpu, python = chosen.cpu, self._settings.bundle_python
        platforms = ["linux", "manylinux2014", *(f"manylinux_2_{glibc}" for glibc in range(17, 40))]
        command = [sys.executable, "-c", _PIP_AS_THE_HOST, cpu, python, "download", "--only-binary=:all:"]
        command += [f"--dest={self.bundle.path(part)}", f"--python-version={python}"]
        command += [f"--platform={each}_{cpu}" for each in platforms]
        command += [f"--extra-index-url={url}" for url in ([] if self._service.pip_indexes else chosen.extra_indexes())]
        self._run("The wheels", [*command, *arguments], "Check vllm_version, vllm_bundle_python and vllm_pip_indexes.")

    def _add_weights(self, wanted: ServiceSettings) -> None:
        origin, part = origins.origin_of(wanted), bundle.weights_part(wanted)
        if not origin:
            self._say(f"{wanted.model or 'the model'} has no source (vllm_model_source), so the host must have it")
            return
        kind, location = origin["sources"][0]
        target = self.bundle.path(part)
        if self.bundle.names_in(part) and not self._has(part):
            shutil.rmtree(target, ignore_errors=True)
        if kind != "controller":
            self._download(wanted, {**origin, "destination": target})
        elif origins.controller_files(location) and origins.stat_files(location) != origins.stat_files(target):
            self._say(f"copying {location}")
            shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(location, target, ignore=shutil.ignore_patterns(".*"))
            self._enter(part)
        if not self._has(part) or len(self.bundle.names_in(part)) != len(origins.sizes_in(target)):
            self._enter(part)

    def _download(self, wanted: ServiceSettings, origin: Origin) -> None:
        """Ask for the list of files, and download the model."""
        self._fetch(origin, None)
        for variant in unfetched_for(wanted, Staging.of(origin).absent_variants()):
            self._say(f"downloading {origin['repository']} {variant['absent_part']}".rstrip())
            self._fetch(origin, variant["absent_part"])

    def _fetch(self, origin: Origin, part: str | None) -> None:
        order: FetchOrder = {
            "service": self._service.name,
            "origin": origin,
            "part": part,
            "image": None,
            "python": sys.executable,
            "not_found": "",
        }
        with tempfile.TemporaryDirectory() as jobs:
            step = Fetch(order, jobs)
            step.begin(origins.scripts(), origins.secrets_of(self._service, origin))
            while not (state := step.follow(10))["done"]:
                self._say(f"{origin['repository']}: {state['stage']}")


def _requirements(folder: str) -> list[str]:
    """Return the requirements of the vllm-ascend wheel in the folder."""
    with zipfile.ZipFile(next(Path(folder).glob("vllm_ascend-*.whl"))) as wheel:
        metadata = wheel.read(next(name for name in wheel.namelist() if name.endswith(".dist-info/METADATA")))
    return email.message_from_bytes(metadata).get_all("Requires-Dist", [])


def _file_list(collection: str) -> bytes:
    """Return a tarball's list of files, which has their checksums and no time stamps."""
    with tarfile.open(collection) as archive:
        listed = archive.extractfile("FILES.json")
        return listed.read() if listed else b""
