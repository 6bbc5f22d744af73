"""Put nginx in front of the replicas that this run knows of."""

from __future__ import annotations

import functools
import urllib.parse
from typing import TYPE_CHECKING

from ....module_utils._contract.errors import AscendError
from ....module_utils._store.routes import PLANNED
from ....module_utils._system.text import counted, listing
from ..._catalog import catalog
from ..._output import views
from ..._settings.settings import read_settings
from ..common.workflow import Result, Workflow, encode_json
from . import nginx, pools
from .pools import Replica

if TYPE_CHECKING:
    from ....module_utils._contract.daemons import DaemonFacts, ServiceAddress
    from ....module_utils._contract.json_types import JsonObject


_NOTHING_DEPLOYED = (
    "The gateway has no deployed service to lead to. Run the deploy playbook first; in your own playbook, "
    "the role vllm must have run on the replicas. vllm_gateway_state=absent removes the gateway."
)


class Gateway(Workflow):
    _delegate: str | None = None  # the gateway's host, if the task is that of another host
    _guessed: list[str]  # services with a key that are in the gateway, but not in this run

    def run(
        self,
        only_check: bool = False,
        follows: str | None = None,
        prepare: str | None = None,
        status_of: str | None = None,
    ) -> Result:
        """`follows` is the playbook that has changed the services. `prepare` is a gateway's host, before that."""
        if status_of:
            return {"health": self.call("_daemon", name="gateway", health=True)["health"]}
        self._delegate, self._guessed = prepare, []
        try:
            return self._update(only_check, follows, prepare)
        except AscendError as error:
            if not (follows and self._guessed and error.cause in ("unproven", "bad_input")):
                raise
            if not only_check:
                self.warn(
                    f"The gateway is not up to date. It also leads to {listing(self._guessed)}, whose key this run may "
                    f"not know. Run playbooks/gateway.yml with all services in vllm_services.\n{error}"
                )
            return {"needs_nginx": False}

    def _update(self, only_check: bool, follows: str | None, prepare: str | None) -> Result:
        settings, nothing_to_do = self.settings, {"needs_nginx": False}
        if settings.gateway_state == "absent":
            return (
                {**nothing_to_do}
                if only_check or prepare
                else self.call("_daemon", name="gateway", order=encode_json({}))
            )
        files = list(filter(None, [settings.gateway_certificate, settings.gateway_certificate_key]))
        found: DaemonFacts = self.call("_daemon", name="gateway", files=files)["found"]
        if not found["unit"] and (prepare or follows not in (None, "deploy")):
            return {**nothing_to_do}
        if (follows or prepare) and self._leaves_alone(found, bool(follows) and not only_check):
            return {**nothing_to_do}
        self._require_settings_known(found)
        remembered = found["state"].get("replicas", {})
        known = (
            self._before_change(remembered) if prepare else self._services(remembered, bool(follows), not only_check)
        )
        replicas, left_out = self._reachable(known, is_strict=not (follows or prepare))
        if not replicas and not (follows and found["unit"]):
            if not (follows or prepare):
                raise AscendError(_NOTHING_DEPLOYED, "absent")
            for warning in left_out:
                self.warn(warning)
            return {**nothing_to_do}
        groups = pools.pools_of(replicas, prepare or self.host, bool(settings.gateway_api_key or prepare))
        if only_check:
            return {"needs_nginx": not found["nginx"]}
        if not found["nginx"] and self.check_mode:
            return {"changed": True}
        order = nginx.order(settings, groups, replicas, found, known)
        if prepare:
            keys = {server: pool.keys[0] for pool in groups if pool.keys for server in pool.servers}
            present = [each for each in replicas if each.server in keys and not each.is_planned]
            order["key_checks"] = [{"url": each.url, "key": keys[each.server]} for each in present]
            return {"changed": self.call("_daemon", name="gateway", order=encode_json(order))["changed"]}
        done = self.call("_daemon", name="gateway", order=encode_json(order))
        for warning in left_out + nginx.warnings(settings, groups):
            self.warn(warning)
        return {
            "changed": done["changed"],
            "url": self._sum_up([pool for pool in groups if pool.is_listed], done["faults"], follows),
            "diff": views.daemon_diff(found, order) if self.task.diff_mode else [],
        }

    @functools.cached_property
    def variables(self) -> JsonObject:
        """The variables of the gateway's own host win over those of the task, which may also come from its play."""
        given = super().variables
        for name in (each for each in catalog.variables() if self._delegate and each.startswith("vllm_gateway_")):
            own = self.task.variable_of(self._delegate or "", name)
            if own is not None or self.task.variable_of(self.host, name) is not None:
                given[name] = own
        return given

    def _leaves_alone(self, found: DaemonFacts, warns: bool) -> bool:
        """Return whether the gateway has settings that this run lacks, as when they were given with -e.

        A run that is about the services must not open the gateway, or move it.
        """
        settings, (place, _space, tls) = self.settings, found["listens"].partition(" ")
        address, _colon, port = place.rpartition(":")
        has = {
            "vllm_gateway_certificate": tls and not settings.gateway_certificate,
            "vllm_gateway_port": port not in ("", str(nginx.default_port(bool(tls)))) and not settings.gateway_port,
            "vllm_gateway_listen": address not in ("", "0.0.0.0") and not self.variables.get("vllm_gateway_listen"),
            "vllm_gateway_api_key": self._lacks_key(found),
        }
        lacking = [name for name, is_lacking in has.items() if is_lacking]
        if not lacking:
            return False
        message = (
            f"The gateway was set up with {listing(lacking)}, which this run does not have, so it is left as it is. "
            "Keep the gateway's variables in the inventory, and run playbooks/gateway.yml."
        )
        if self._delegate:
            raise AscendError(message, "bad_input")  # the task ignores it, unless the update needs the gateway
        if warns:
            self.warn(message)
        return True

    def _lacks_key(self, found: DaemonFacts) -> bool:
        return found["has_client_keys"] and not (self.settings.gateway_api_key or self.settings.removes_gateway_key)

    def _require_settings_known(self, found: DaemonFacts) -> None:
        settings = self.settings
        if self._lacks_key(found):
            raise AscendError(
                "The gateway has an API key, but vllm_gateway_api_key is empty or not set. Give the key, or set "
                "vllm_gateway_api_key=remove to leave the keys to the replicas.",
                "bad_input",
            )
        is_foreign_play = self._delegate and self.task.variable("__vllm_gateways") is None
        if is_foreign_play and found["state"].get("port") != nginx.port_of(settings):
            message = "This play does not have the gateway's settings. Put its variables in the inventory."
            raise AscendError(message, "bad_input")

    def _sum_up(self, listed: list[pools.Pool], faults: list[str], follows: str | None) -> str:
        url = nginx.url_of(self.settings, views.reached_at(self.settings.gateway_listen, self.address()))
        if faults:
            advice = "Check the replicas with the status playbook, and that this host reaches their ports."
            message = "\n  ".join(["The gateway is up, but gets no answer for:", *faults, advice])
            if not follows or (follows == "deploy" and any(map(self._has_just_answered, faults))):
                raise AscendError(message, "unproven")
            self.warn(message)  # a service that this run has stopped, or has not touched
        rows = [[pool.model, counted(len(pool.servers), "replica"), ", ".join(pool.servers)] for pool in listed]
        proof = "" if faults or self.check_mode or not listed else ", and each model has answered through it"
        self.say("\n".join([f"{self.host}: the gateway is at {url}/v1{proof}", *views.columns(rows)]))
        return url

    def _has_just_answered(self, fault: str) -> bool:
        results = (self.task.variable_of(host, "vllm_result") or {} for host in self.task.variable("groups")["all"])
        return any(
            fault.startswith(f"{name}: ")
            for result in results
            for each in result.values()
            for name in each["served_names"]
        )

    def _before_change(self, remembered: dict[str, dict[str, ServiceAddress]]) -> dict[str, dict[str, ServiceAddress]]:
        """Return the replicas that the gateway has, with those that this run is about to change."""
        known = {}
        for host in self.task.variable("groups")["all"]:
            changing = (self.task.variable_of(host, "__vllm_changing") or {}).get("services", {})
            names = {each["service"] for each in changing.values()}
            kept = {
                key: each for key, each in remembered.get(host, {}).items() if each.get("service", key) not in names
            }
            known[host] = {**kept, **changing}
        return {host: services for host, services in known.items() if services}

    def _services(
        self, remembered: dict[str, dict[str, ServiceAddress]], keeps_unlisted: bool, warns: bool
    ) -> dict[str, dict[str, ServiceAddress]]:
        """Return the instances by host.

        A host that this run has not reached keeps them, until it leaves the inventory.
        """
        known: dict[str, dict[str, ServiceAddress]] = {}
        for host in self.task.variable("groups")["all"]:
            read, result = (self.task.variable_of(host, name) for name in ("__vllm_replicas", "vllm_result"))
            before = {key: each.get("service", key) for key, each in remembered.get(host, {}).items()}
            if read and "services" in read:
                # A run for one service, by vllm_name, must not take the others out.
                others = {
                    key: each
                    for key, each in read["unlisted"].items()
                    if keeps_unlisted and each["service"] in before.values()
                }
                known[host] = {**others, **read["services"]}
                self._guessed += [key for key, each in others.items() if each.get("guarded")]
            elif result is not None:
                others = {key: remembered[host][key] for key in before if before[key] not in result}
                known[host] = {**(others if self.task.variable_of(host, "vllm_name") else {}), **_addresses(result)}
            elif before:
                known[host] = remembered[host]
                if warns:
                    self.warn(f"This run has not reached {host}, so its replicas stay in the gateway as they were.")
        return known

    def _reachable(
        self, known: dict[str, dict[str, ServiceAddress]], is_strict: bool
    ) -> tuple[list[Replica], list[str]]:
        """Return the replicas by address, and why others are left out. `known` learns the addresses."""
        replicas = self._replicas(known)
        hidden = (
            [] if is_strict else [each for each in replicas if pools.why_unreachable(each, self._delegate or self.host)]
        )
        for replica in hidden:
            known[replica.host] = {key: each for key, each in known[replica.host].items() if each["url"] != replica.url}
        replicas = [each for each in replicas if each not in hidden]
        names = pools.host_names(replicas)
        addresses = self.call("_daemon", name="gateway", names=names)["addresses"] if names else {}
        for service in (each for services in known.values() for each in services.values()):
            name = urllib.parse.urlsplit(service["url"]).hostname
            if name in addresses:
                service["address"] = addresses[name]
        replicas, left_out = pools.resolved(replicas, addresses)
        return replicas, left_out + [pools.why_unreachable(each, "") or "" for each in hidden]

    def _replicas(self, known: dict[str, dict[str, ServiceAddress]]) -> list[Replica]:
        replicas: list[Replica] = []
        for host, services in known.items():
            keys = self._keys_of(host)
            for key, each in services.items():
                name = each.get("service", key)
                given = keys.get(name, keys[None])
                if each.get("guarded") and not given:
                    message = f"The service {name} on {host} has a key, which the gateway needs. Set vllm_api_key."
                    raise AscendError(message, "bad_input")
                # A key that is only in the inventory guards nothing.
                taken = given if each.get("guarded", True) else []
                former, drain_file = each.get("former_names", []), each.get("drain_file")
                replicas.append(
                    Replica(host, each["url"], each["served_names"], taken, former, drain_file, key.endswith(PLANNED))
                )
        return replicas

    def _keys_of(self, host: str) -> dict[str | None, list[str]]:
        """Return a host's API keys by service, and under None those of any other. The play's own key comes last."""
        given = {
            name: self.task.variable_of(host, name)
            for name in ("vllm_api_key", "vllm_args", "vllm_env", "vllm_services")
        }
        given["vllm_api_key"] = given["vllm_api_key"] or self.variables.get("vllm_api_key")
        flat = read_settings({**given, "vllm_services": None}).services[0].api_key
        return {None: flat, **{service.name: service.api_key for service in read_settings(given).services}}


def _addresses(result: JsonObject) -> dict[str, ServiceAddress]:
    """Return the instances in a vllm_result. One that a playbook has written itself may lack `instances`."""
    return {
        each["id"]: {"service": name, "url": each["url"], "served_names": service["served_names"]}
        for name, service in result.items()
        if not service.get("head")
        for each in service.get("instances") or [{"id": name, "url": service["url"]}]
        if each.get("role") not in ("prefill", "decode")
    }
