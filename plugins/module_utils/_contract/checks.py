"""The questions that prove a model, and its answers."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import NotRequired, TypedDict

    from .json_types import JsonObject
    from .records import Memory

    class Check(TypedDict):
        kind: str
        prompt: NotRequired[str]
        expect: NotRequired[list[str]]
        required: NotRequired[bool]
        options: NotRequired[JsonObject]  # of the request
        engines: NotRequired[dict[str, dict[str, str]]]  # of a split: for each side, each engine's URL by its name
        route: NotRequired[str]  # chat or completion
        filler: NotRequired[int]  # the number of sentences before the prompt

    class Answer(TypedDict):
        path: str
        request: JsonObject
        prompt: str
        answer: str
        warning: NotRequired[str]

    class Answers(TypedDict):
        served_name: str
        answers: list[Answer]

    class Target(TypedDict):
        """A deployed instance to ask, or any endpoint."""

        id: str
        is_service: NotRequired[bool]  # the id is a service's name, and stands for all its instances
        checks: NotRequired[list[Check] | None]  # by default, those that it was proven with
        extra_checks: NotRequired[list[Check]]
        url: NotRequired[str | None]
        # These three count if the instance is not deployed.
        fallback_url: NotRequired[str]
        fallback_checks: NotRequired[list[Check]]
        served_names: NotRequired[list[str]]

    class Proof(TypedDict, total=False):
        """What asking a target has shown. It has either `failure` or `answers`."""

        id: str
        url: str
        failure: str
        answers: list[Answer]
        served_name: str
        served_names: list[str]
        guarded: bool
        # Only of a deployed instance.
        service: str
        role: str
        release: str
        devices: list[int]
        listen: str
        port: int
        dropped: str | None
        eager_because: str | None
        predicted: Memory
        logged: dict[str, float]
        head: str
