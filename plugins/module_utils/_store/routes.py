"""The ports on loopback to which this host's gateway leads. Whatever listens on one is published."""

from __future__ import annotations

import contextlib
import os
import re
import urllib.parse

from .._contract.errors import AscendError
from .._system.files import read_json
from . import names

PLANNED = " (planned)"  # after the id of an instance, for the address that a change is about to give it
_LOOPBACK = re.compile(r"127(\.\d+){3}|::1|localhost")


def read_routes(home: str) -> dict[str, str]:
    """Return the instance for which each port is kept, by port. `home` is the folder of root's store."""
    routes = {}
    with contextlib.suppress(AscendError):
        for services in read_json(os.path.join(home, "gateway", "state.json")).get("replicas", {}).values():
            for name, service in sorted(services.items(), key=lambda entry: entry[0].endswith(PLANNED)):
                url = urllib.parse.urlsplit(service["url"])
                if _LOOPBACK.fullmatch(service.get("address") or url.hostname or ""):
                    routes[str(url.port)] = name
    return routes


def forbidden_ports(routes: dict[str, str], service: str, is_trusted: bool, own_ports: list[int]) -> dict[int, str]:
    """Return the ports that a service may not take, each with the reason. `own_ports` are those that it has now.

    A name alone proves nothing: a private service may get the name of one that was removed. `is_trusted` says that
    the service has a key, or is the deployed one, whose record is lost.
    """
    forbidden = {}
    for port, name in routes.items():
        instance_id, is_planned = name.partition(PLANNED)[:2]
        is_meant = is_trusted or int(port) in own_ports or bool(is_planned and own_ports)
        if not (is_meant and names.could_belong_to(instance_id, service)):
            forbidden[int(port)] = (
                f"the gateway's route to the service {instance_id}, until the gateway playbook runs again"
            )
    return forbidden
