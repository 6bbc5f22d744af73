"""The gateway and the exporter, as the controller and a host exchange them."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import NotRequired, TypedDict

    from .json_types import Json

    class ServiceAddress(TypedDict):
        url: str
        served_names: list[str]
        service: NotRequired[str]
        former_names: NotRequired[list[str]]
        drain_file: NotRequired[str]  # of an engine without the middleware; the gateway turns requests away for it
        address: NotRequired[str | None]  # if the URL has a name
        guarded: NotRequired[bool]  # vllm_result does not tell

    class DaemonState(TypedDict, total=False):
        """Its state.json. It is empty before the first installation."""

        format: int
        port: int
        replicas: dict[str, dict[str, ServiceAddress]]  # by host and instance

    class UserFile(TypedDict):
        path: str
        digest: str

    class DaemonFacts(TypedDict):
        folder: str
        state: DaemonState
        unit: str
        python: str
        nginx: str | None
        has_client_keys: bool  # whether the gateway in use has keys of its own
        listens: str  # its address and port as nginx has them, and `ssl` with TLS; empty without a gateway
        nobody: str  # the group of that user
        files: dict[str, UserFile]

    class DaemonProbe(TypedDict):
        what: str
        requests: list[tuple[str, Json]]  # paths and bodies, of which the model answers one
        key: str | None
        adds_no_replica: bool  # to a gateway that is in use

    class DaemonFault(TypedDict):
        text: str
        was_so_before: bool  # so the change has not caused it

    class KeyCheck(TypedDict):
        url: str  # of a replica
        key: str

    class DaemonOrder(TypedDict):
        unit: str
        file_name: str
        content: str  # of that file, in base64
        copies: dict[str, str]  # the user's file for each name in the daemon's folder
        validate: list[str] | None  # the command that checks the file
        state: DaemonState
        port_variable: str
        url: str
        probes: list[DaemonProbe]
        # While replicas are about to change, some are down. So this check of the keys takes the place of the proof.
        key_checks: NotRequired[list[KeyCheck]]
