"""Run workflows and modules in this process, on simulated machines. The scenarios test the roles and Ansible itself."""

import contextlib
import importlib
import json
import shutil
import types

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.npuops.ascend.plugins.plugin_utils._plan.render import archive
from ansible_collections.npuops.ascend.plugins.plugin_utils._workflows.common.task import ConnectionLostError
from ansible_collections.npuops.ascend.plugins.plugin_utils._workflows.common.workflow import encode, encode_json

PLUGINS = "ansible_collections.npuops.ascend.plugins"


class Task:
    def __init__(self, controller, machine, variables):
        self.host, self.clock = machine.name, machine.clock
        self.check_mode, self.diff_mode = controller.check_mode, True
        self._controller, self._machine = controller, machine
        names = [each.name for each in machine.peers]
        of_the_play = {
            "groups": {"all": names, **controller.groups},
            "ansible_play_batch": names,
            "ansible_play_hosts_all": names,
        }
        self._variables = {**of_the_play, "ansible_host": machine.address, **machine.variables, **variables}

    def variable_names(self):
        return list(self._variables)

    def variable(self, name):
        return self._variables.get(name)

    def variable_of(self, host, name):
        return next(each for each in self._machine.peers if each.name == host).variables.get(name)

    def run_module(self, name, arguments):
        return self._controller.module(name, self._machine, **arguments)

    def reconnect(self):
        self._controller.lost_calls -= 1

    def say(self, text, _color=None):
        self._controller.output.append(text)

    def ask(self, question):
        self.say(question)
        return self._controller.answer

    warn = say
    precompiling = contextlib.nullcontext
    put = get = staticmethod(shutil.copyfile)


class Controller:
    def __init__(self, machines, variables, patch):
        self._patch = patch
        self.machines, self.current, self.variables = machines, machines[0], variables
        self.output, self.calls, self.canned = [], [], {}
        self.groups = {}
        self.check_mode, self.answer, self.lost_calls = False, None, 0

    @property
    def text(self):
        return "\n".join(self.output)

    def module(self, module_name, machine=None, /, **arguments):
        self.current = machine or self.machines[0]
        if self.lost_calls and "tickets" in arguments.get("request", {}):
            raise ConnectionLostError
        self.calls.append(module_name)
        if module_name in self.canned:
            return self.canned[module_name](**arguments)
        result = {}

        def ansible_module(argument_spec, **_options):
            checked = ArgumentSpecValidator(argument_spec).validate(json.loads(json.dumps(arguments)))
            assert checked.error_messages == []
            return types.SimpleNamespace(
                params=checked.validated_parameters,
                check_mode=self.check_mode,
                exit_json=result.update,
                fail_json=lambda **failure: result.update(failure, failed=True),
            )

        module = importlib.import_module(f"{PLUGINS}.modules.{module_name}")
        self._patch(module, "AnsibleModule", ansible_module)
        module.main()
        return json.loads(json.dumps(result))

    def run(self, action, arguments=None, machine=None, **variables):
        given = {f"vllm_{name}": value for name, value in {**self.variables, **variables}.items()}
        workflow = importlib.import_module(f"{PLUGINS}.action._{action}").ActionModule.workflow
        result = workflow(Task(self, machine or self.machines[0], given)).result_for(arguments or {})
        return json.loads(json.dumps(result))

    def plan(self, scope="services", machine=None, only_show=False, **variables):
        """Take the steps of the roles, up to the plan."""
        host = self.run("gather", {"scope": scope}, machine, **variables)
        if host.get("failed"):
            return host
        npus = self.module("npu_info", machine)
        models = self.module("model_quant_detect", machine, paths=host["model_folders"], details=True)
        cards = self.module("npu_card_free", machine, npus=npus, claims=False, details=True)
        results = {"host": host["facts"], "npus": npus, "models": models, "cards": cards}
        return self.run("plan", {"scope": scope, "only_show": only_show, **results}, machine, **variables)

    def deploy(self, **variables):
        planned = self.plan(**variables)
        return planned if planned.get("failed") else self.run("apply", {"plan": planned["plan"]}, **variables)

    def send(self, **variables):
        """Begin a deploy, and go away."""
        plan = self.plan(**variables)["plan"]
        request = {"orders": [] if plan["rollouts"] else plan["orders"], "rollouts": plan["rollouts"]}
        secrets = encode_json({"default": {"keys": self.variables.get("api_key", []), "secret_env": {}}})
        place = {"supervisor": "systemd", "home": ""}
        self.module(
            "_host",
            step="operate",
            request=request,
            secrets=secrets,
            archive=encode(archive.supervisor()),
            place=place,
        )

    def deploy_cluster(self, **variables):
        """Take each step on all nodes, as the role vllm_service does, and return each node's last result."""
        variables, results = {"cluster": "all", **variables}, {}

        def on_all(register, step):
            for machine in (each for each in self.machines if not results.get(each.name, {}).get("failed")):
                results[machine.name] = machine.variables[register] = step(machine)

        def step(name):
            return lambda machine: self.run("cluster", {"step": name}, machine, **variables)

        on_all("__vllm_host", lambda machine: self.run("gather", {"scope": "services"}, machine, **variables))
        on_all("__vllm_planned", lambda machine: self.plan(machine=machine, **variables))
        on_all("__vllm_inspected", step("inspect"))
        if all(each.get("needs_change") for each in results.values()):
            for name, register in {
                "reach": "__vllm_reached",
                "stage": "__vllm_staged",
                "switch": "",
                "settle": "",
            }.items():
                on_all(register, step(name))
        return list(results.values())
