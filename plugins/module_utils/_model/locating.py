"""Find each service's model for the survey: on the host, on its way there, or nowhere yet."""

from __future__ import annotations

import os
from typing import Any

from .._errors import AscendError
from .._files import list_directory
from . import folder, search
from .staging import Staging


class Locator:
    """One search and one reading serve all services that share a model."""

    def __init__(self, extra_roots: list[str]) -> None:
        self._extra_roots = extra_roots
        self._search: search.Search | None = None
        self._readings: dict[str, list[dict[str, Any]]] = {}

    def read(self, wanted: str, origin: dict[str, Any] | None, deployed: dict[str, Any]) -> dict[str, Any]:
        """`origin` says where the model can be fetched from; `deployed` is the model of the service's record."""
        staging = Staging.of(origin) if origin else None
        try:
            source = staging.destination if origin and staging and origin["exact"] else self._locate(wanted, deployed)
            if staging and not list_directory(source):
                raise AscendError(f"{source} is not on the host.", "not_found")
            if source not in self._readings:
                self._readings[source] = list(map(folder.read_for_serving, search.variants(source)))
        except AscendError as error:
            if not staging or error.cause != "not_found":
                raise
            return {"source": staging.destination, "variants": staging.absent_variants(), "not_found": str(error)}
        more = staging.absent_variants() if staging and staging.destination == source else []
        return {"source": source, "variants": self._readings[source] + more}

    def _locate(self, wanted: str, deployed: dict[str, Any]) -> str:
        if wanted.startswith(("/", "~")):
            return search.expand_home(wanted)
        if deployed.get("wanted") == wanted and not deployed.get("exact") and os.path.isdir(deployed["source"]):
            return deployed["source"]
        self._search = self._search or search.find(search.search_roots(self._extra_roots))
        return search.resolve(wanted, self._search)
