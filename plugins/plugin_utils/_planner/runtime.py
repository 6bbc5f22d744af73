"""What a plan needs of the place where the engine runs. container.py and python_env.py are the two places."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from .model import Model
from .versions import Release


@dataclass(frozen=True)
class Enclosure:
    """A runtime's share of a release."""

    run_script: str  # enters launch.sh
    setup_scripts: list[str]  # shell words that launch.sh sources where they exist
    identity: str | None  # changes when the engine's software does
    required_paths: list[str]
    plan: dict[str, Any]
    record: dict[str, Any]


class Runtime(Protocol):
    sees_all_cards: bool

    def release(self, can_run_model: Callable[[Release], bool]) -> Release | None:
        """Settles which engine runs, and is called first. None when that cannot be told before a download."""

    def cores(self, indexes: list[int], devices: list[dict[str, Any]]) -> list[int] | None:
        """The cores to confine a pinning engine to; None for all, and empty when it must not pin."""

    def environment(self) -> dict[str, str]: ...

    def enclose(self, model: Model, chosen: list[dict[str, Any]], port: int, cores: list[int] | None) -> Enclosure: ...
