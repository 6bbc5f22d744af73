#!/usr/bin/python
# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _host
short_description: Read a host, change its services, or ask them
version_added: 0.1.0
description:
  - Every deploy takes these steps, so they share a module, which Ansible then has to pack only once.
author: The npuops.ascend developers (!UNKNOWN)
extends_documentation_fragment:
  - npuops.ascend._common
  - npuops.ascend._common.internal
  - npuops.ascend._common.place
options:
  step:
    description:
      - V(read) reads what a plan needs besides the results of the public modules.
      - V(npu_smi_output) returns the table as it is printed, and V(probe) asks models.
      - V(hand_started) reads the server in somebody's container, and V(history) what has happened to services.
      - V(operate) carries out orders and returns their tickets, or reports on tickets after at most ten seconds.
    type: str
    required: true
    choices: [read, npu_smi_output, hand_started, history, operate, probe]
  request:
    description: What the step needs.
    type: dict
    required: true
  secrets:
    description: Keys and secret variables by service, as base64 of JSON, so that no short value masks other output.
    type: str
  archive:
    description: The supervisor's zip archive, as base64. It is kept out of logs for its size.
    type: str
"""

EXAMPLES = r"""
- name: Use the roles or the playbooks instead
  ansible.builtin.include_role:
    name: npuops.ascend.vllm
"""

RETURN = ""


from typing import TYPE_CHECKING, Mapping

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import PLACE_OPTION, decode_json, run_module
from ..module_utils._store.store import Store

if TYPE_CHECKING:
    from ..module_utils._contract.json_types import JsonObject


def run(options: JsonObject) -> Mapping[str, object]:
    """A host compiles whatever is imported, at each call. So a step imports only its own code."""
    store, request, step = Store.at(options["place"]), options["request"], options["step"]
    if step == "read":
        from ..module_utils._facts.host import read_host

        return {"facts": read_host(store, request, options["archive"])}
    if step == "npu_smi_output":
        from ..module_utils._facts.host import read_npu_smi_output

        return {"lines": read_npu_smi_output(request["npu_smi"])}
    if step == "hand_started":
        from ..module_utils._facts.hand_started import read

        return {"server": read(request["container"])}
    if step == "history":
        return {"events": {name: store.history(name).read() for name in request["services"]}}
    if step == "probe":
        from ..module_utils._operations.probes import prove_all

        return {"proofs": prove_all(store, request["targets"], decode_json(options["secrets"]))}
    from ..module_utils._operations.progress import follow

    if "tickets" in request:
        return {"tickets": follow(store, request["tickets"])}
    from ..module_utils._operations.orders import carry_out, roll_out

    secrets, archive = decode_json(options["secrets"]), options["archive"]
    tickets = [carry_out(store, each, secrets, archive) for each in request["orders"]]
    tickets += [roll_out(store, each, secrets, archive) for each in request.get("rollouts", [])]
    # Orders return at once, so that a lost connection mostly hits a call that can be repeated.
    return {"tickets": follow(store, tickets, 0)}


def main() -> None:
    options = {
        "step": {
            "type": "str",
            "required": True,
            "choices": ["read", "npu_smi_output", "hand_started", "history", "operate", "probe"],
        },
        "request": {"type": "dict", "required": True},
        "secrets": {"type": "str", "no_log": True},
        "archive": {"type": "str", "no_log": True},
    }
    module = AnsibleModule(argument_spec={**PLACE_OPTION, **options}, supports_check_mode=True)
    if module.check_mode and "orders" in module.params["request"]:
        module.fail_json(msg="Orders cannot be carried out in check mode.")
    run_module(module, run)


if __name__ == "__main__":
    main()
