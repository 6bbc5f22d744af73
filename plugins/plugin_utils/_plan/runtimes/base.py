"""What a plan needs of the place where the engine runs. runtimes.py lists the places."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..._catalog.versions import EngineVersion
from ..instance import InstanceSettings
from ..model.model import Model
from ..notes import Notes
from ..resources.account import account_of

if TYPE_CHECKING:
    from ....module_utils._contract.facts import Facts
    from ....module_utils._contract.npus import Device
    from ....module_utils._contract.records import ContainerPlan, ImageRecord, Location, RuntimeRecord
    from ..types import Build


@dataclass(frozen=True)
class LaunchSpec:
    """A runtime's share of a release."""

    run_script: str  # enters launch.sh
    setup_scripts: list[str]  # shell words that launch.sh sources where they exist
    identity: str | None  # changes when the engine's software does
    required_paths: list[str]  # on the host
    location: Location
    container: ContainerPlan | None
    image: ImageRecord | None
    runtime: RuntimeRecord


class Runtime:
    sees_all_cards = True
    takes_whole_cards = False  # both dies of an A3's card, even if the engine uses only one

    def __init__(self, settings: InstanceSettings, facts: Facts, notes: Notes) -> None:
        self._settings, self._facts, self._notes = settings, facts, notes
        self._proven = facts["instances"][settings.id]["proven"]
        self._account = account_of(settings, facts)
        # What has to come to the host first: an image's reference, or the order for a build.
        self.pull: str | None = None
        self.build: Build | None = None

    def choose_version(self, can_run_model: Callable[[EngineVersion], bool]) -> EngineVersion | None:
        """Choose the engine, and return its version, or None if that is unknown before a download.

        This is called first.
        """
        raise NotImplementedError

    def location(self) -> Location:
        """Return the `image` or the host's `python_env` that has the engine, and with it the hubs' clients."""
        raise NotImplementedError

    def command(self, model_path: str) -> list[str]:
        return ["vllm", "serve", model_path]

    def bind(self, port: int) -> tuple[str, int]:
        """Return what the engine listens on, so that the host has the service on `port`."""
        return self._settings.listen, port

    def traces(self) -> str:
        """Return the folder for the profiler, as the engine sees it."""
        raise NotImplementedError

    def cores(self, indexes: list[int], devices: list[Device]) -> list[int] | None:
        """Return the cores that the engine may pin its workers to.

        An empty list forbids pinning. None means all cores, because an engine that sees every card divides them by
        itself.
        """
        return None

    def environment(self) -> dict[str, str]:
        raise NotImplementedError

    def launch_spec(self, model: Model, chosen: list[Device], port: int, cores: list[int] | None) -> LaunchSpec:
        raise NotImplementedError
