#!/usr/bin/python
# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _host
short_description: Look at a host, change its services, or ask them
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
      - V(survey) reads all that a plan needs, and V(probe) asks models. Neither changes anything.
      - V(operate) carries out orders and returns their tickets, or reports on tickets after at most ten seconds.
    type: str
    required: true
    choices: [survey, operate, probe]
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

import base64
import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import PLACE_OPTION, run_module
from ..module_utils._service.store import Store


def take_step(options: dict[str, Any]) -> dict[str, Any]:
    """A host compiles whatever is imported, at each call. So a step imports only its own code."""
    store, request = Store.at(options["place"]), options["request"]
    secrets = json.loads(base64.b64decode(options["secrets"] or "") or "{}")
    if options["step"] == "survey":
        from ..module_utils._survey import survey

        return {"facts": survey(store, request, options["archive"])}
    if options["step"] == "probe":
        from ..module_utils._proof.targets import prove_all

        return {"proofs": prove_all(store, request["targets"], secrets)}
    from ..module_utils._service.progress import follow

    if "tickets" in request:
        return {"tickets": follow(store, request["tickets"])}
    from ..module_utils._service.operations import carry_out

    orders = [
        {**order, **secrets.get(order["name"], {}), "supervisor": options["archive"]} for order in request["orders"]
    ]
    # Orders return at once, so that a lost connection mostly hits a call that can be repeated.
    return {"tickets": follow(store, [carry_out(store, order) for order in orders], 0)}


def main() -> None:
    options = {
        "step": {"type": "str", "required": True, "choices": ["survey", "operate", "probe"]},
        "request": {"type": "dict", "required": True},
        "secrets": {"type": "str", "no_log": True},
        "archive": {"type": "str", "no_log": True},
    }
    module = AnsibleModule(argument_spec={**PLACE_OPTION, **options}, supports_check_mode=True)
    if module.check_mode and "orders" in module.params["request"]:
        module.fail_json(msg="Orders cannot be carried out in check mode.")
    run_module(module, take_step)


if __name__ == "__main__":
    main()
