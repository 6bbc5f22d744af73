"""What the action plugins share: reading variables, calling modules, and talking to the operator."""

from __future__ import annotations

import base64
import contextlib
import functools
import gc
import json
import time
from collections.abc import Mapping, Sequence
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsiblePromptNoninteractive
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._errors import AscendError
from ..module_utils._text import listing, printable
from ._planner import batch, cluster, knowledge, settings

RECONNECT_SECONDS = 180


def plain(value: Any) -> Any:
    """Strip Ansible's wrappers, and with them the mark that would let text be templated again."""
    if isinstance(value, Mapping):
        return {plain(key): plain(each) for key, each in value.items()}
    if isinstance(value, bool) or value is None:
        return value
    for kind in (int, float):
        if isinstance(value, kind):
            return kind(value)
    if isinstance(value, list | tuple | range | set):
        return [plain(each) for each in value]
    return str(value).encode(errors="surrogatepass").decode(errors="surrogatepass")


def encode(content: bytes) -> str:
    return base64.b64encode(content).decode()


def encode_json(value: Any) -> str:
    return encode(json.dumps(value).encode())


class Action(ActionBase):
    _supports_check_mode = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        gc.freeze()  # in this task's fork, the collector would copy and scan all of Ansible's memory, again and again
        result = super().run(tmp, task_vars)
        self.task_vars = task_vars or {}
        self.host = str(self.task_vars["inventory_hostname"])
        self._hosts: dict[str, Mapping[str, Any]] = {}
        self.arguments = plain(self._task.args)
        self.given_names = [str(name) for name in self.task_vars if name.lower().startswith("vllm")]
        for warning in settings.misspellings(self.given_names):
            self.warn(warning)  # Ansible shows each only once
        try:
            return {**result, "changed": False, **self.act()}
        except AscendError as error:
            return {**result, **self.failure(str(error), error.cause)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def act(self) -> dict[str, Any]:
        raise NotImplementedError

    def failure(self, message: str, cause: str) -> dict[str, Any]:
        return {"failed": True, "msg": printable(f"{self.host}: {message}"), "cause": cause}

    def variables(self) -> dict[str, Any]:
        defined = (name for name in knowledge.variables() if name in self.task_vars)
        return {name: plain(self._templar.template(self.task_vars[name])) for name in defined}

    def settings(self, joined: bool = True) -> settings.Settings:
        """`joined`: a cluster's service gets its place among the nodes, once those have been looked at."""
        chosen = settings.read(self.variables())
        if self.task_vars.get("__vllm_batch"):
            return batch.as_transient(chosen)
        if not (joined and chosen.cluster and "node" in self.task_vars.get("__vllm_node", {})):
            return chosen
        names = cluster.members(chosen, self.host, plain(self.task_vars["groups"]))
        looks = {name: (self.of_host(name, "__vllm_node") or {}).get("node", {}) for name in names}
        cluster.require_together(names, [name for name, look in looks.items() if look])
        return cluster.join(chosen, self.host, looks)

    def of_host(self, host: str, variable: str) -> Any:
        variables = self._variables_of(host)
        return plain(variables[variable]) if variable in variables else None

    def _variables_of(self, host: str) -> Mapping[str, Any]:
        """Ansible gathers them anew at each look."""
        if host not in self._hosts:
            self._hosts[host] = self.task_vars["hostvars"][host]
        return self._hosts[host]

    def keys_of(self, host: str) -> dict[str | None, list[str]]:
        """Another host's API keys by service, and under None for any other. The play's own is the last resort."""
        given = {name: self.of_host(host, name) for name in ("vllm_api_key", "vllm_args", "vllm_env", "vllm_services")}
        given["vllm_api_key"] = given["vllm_api_key"] or self.variables().get("vllm_api_key")
        flat = settings.read({**given, "vllm_services": None}).services[0].api_key
        return {None: flat, **{service.name: service.api_key for service in settings.read(given).services}}

    def require_together(self, names: list[str]) -> None:
        cluster.require_together(names, plain(self.task_vars["ansible_play_batch"]))

    @functools.cached_property
    def _place(self) -> dict[str, str]:
        chosen = self.settings(joined=False)
        return {"supervisor": chosen.supervisor, "home": chosen.home}

    def call(self, module: str, **arguments: Any) -> dict[str, Any]:
        arguments["place"] = self._place
        result = self._execute_module(f"npuops.ascend.{module}", arguments, task_vars=self.task_vars)
        if result.get("failed") and "cause" in result:
            raise AscendError(result["msg"], result["cause"])
        if result.get("failed"):
            said = (result.get(key) for key in ("msg", "module_stderr", "module_stdout", "exception"))
            raise AscendError(" ".join(str(each) for each in said if each), "module_failed")
        return plain({key: value for key, value in result.items() if key not in ("invocation", "ansible_facts")})

    def call_patiently(self, module: str, **arguments: Any) -> dict[str, Any]:
        """For calls that only look, while the host carries on by itself."""
        deadline = time.monotonic() + RECONNECT_SECONDS
        told = False
        while True:
            try:
                return self.call(module, **arguments)
            except (AnsibleConnectionFailure, AscendError) as error:
                if getattr(error, "cause", "module_failed") != "module_failed" or time.monotonic() > deadline:
                    raise
            if not told:
                self.say(f"{self.host}: the connection is lost. The host goes on by itself; reconnecting.")
                told = True
            self._connection._shell.tmpdir = None
            with contextlib.suppress(Exception):
                self._connection.reset()
            time.sleep(1)

    def probe(self, targets: list[dict[str, Any]], keys: dict[str, str]) -> list[dict[str, Any]]:
        """`keys` serve where the host has none for the target."""
        if not targets:
            return []
        return self.call("_host", step="probe", request={"targets": targets}, secrets=encode_json(keys))["proofs"]

    def say(self, text: str, color: str | None = None) -> None:
        """Printed as it is, since a callback would quote it. It keeps out of a machine-readable stdout."""
        machine_readable = "json" in str(constants.config.get_config_value("DEFAULT_STDOUT_CALLBACK"))
        Display().display(printable(text), color=color, stderr=machine_readable)

    def warn(self, text: str) -> None:
        Display().warning(printable(f"{self.host}: {text}"))

    def no_such_service(self, name: str, others: Sequence[str], may_fail: bool = True) -> None:
        """Among several hosts, only some need have the service."""
        message = f"There is no service {name}. Set vllm_name to {listing(others, 'or')}."
        if may_fail and len(self.task_vars.get("ansible_play_hosts_all", [])) <= 1:
            raise AscendError(message, "absent")
        self.warn(message)

    def put(self, source: str, target: str) -> None:
        self._connection.put_file(source, target)

    def get(self, source: str, target: str) -> None:
        self._connection.fetch_file(source, target)

    def address(self) -> str:
        named = self.task_vars.get("vllm_node_address") or self.task_vars.get("ansible_host", self.host)
        return str(self._templar.template(named)).strip()

    def confirm(self, question: str, without_terminal: str) -> None:
        try:
            answer = Display().prompt_until(printable(f"{question} [yes/no]"))
        except AnsiblePromptNoninteractive:
            raise AscendError(
                f"{question}\nThere is no terminal to ask on. {without_terminal}", "unconfirmed"
            ) from None
        if answer.strip().lower() not in (b"y", b"yes"):
            raise AscendError("The answer was not yes, so nothing was changed.", "unconfirmed")
