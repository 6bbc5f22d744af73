"""The data tables, and the variables' one definition: the front role's argument specs."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Literal, overload

import yaml

if TYPE_CHECKING:
    from ...module_utils._contract.json_types import Json
    from .types import Board, Building, Chip, MindSpore, Recipe, Rule, Shell, Speed, Split, Stack, VariableSpec, Vllm

COLLECTION = Path(__file__).resolve().parents[3]
_TABLES = Path(__file__).resolve().parent / "tables"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@functools.cache
def _load(path: Path) -> Json:
    return yaml.load(path.read_text(encoding="utf-8"), Loader=_LOADER)


def table_path(name: str) -> Path:
    return _TABLES / f"{name}.yml"


@overload
def table(name: Literal["building"]) -> Building: ...
@overload
def table(name: Literal["split"]) -> Split: ...
@overload
def table(name: Literal["chips"]) -> dict[str, Chip]: ...
@overload
def table(name: Literal["form_factors"]) -> dict[str, Board]: ...
@overload
def table(name: Literal["mindspore"]) -> MindSpore: ...
@overload
def table(name: Literal["recipes"]) -> list[Recipe]: ...
@overload
def table(name: Literal["shell"]) -> Shell: ...
@overload
def table(name: Literal["speed"]) -> Speed: ...
@overload
def table(name: Literal["tuning"]) -> list[Rule]: ...
@overload
def table(name: Literal["versions"]) -> dict[str, Stack]: ...
@overload
def table(name: Literal["vllm"]) -> Vllm: ...


def table(name: str) -> Json:
    return _load(table_path(name))


def name_changes(project: str) -> dict[str, dict[str, str]]:
    """Return, for each version of the project and each kind of name, the names that it added and dropped."""
    return _load(table_path(project))


def variables() -> dict[str, VariableSpec]:
    return _load(COLLECTION / "roles/vllm/meta/argument_specs.yml")["argument_specs"]["main"]["options"]


def collection_version() -> str:
    """Return the collection's version. An installed collection has a manifest in place of galaxy.yml."""
    manifest = COLLECTION / "MANIFEST.json"
    return (_load(manifest)["collection_info"] if manifest.exists() else _load(COLLECTION / "galaxy.yml"))["version"]
