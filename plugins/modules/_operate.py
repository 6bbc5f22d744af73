#!/usr/bin/python
# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _operate
short_description: Change services, or follow a change
version_added: 0.1.0
description:
  - Carries out the orders and returns their tickets, or reports on tickets after at most ten seconds.
author: The npuops.ascend developers (!UNKNOWN)
extends_documentation_fragment:
  - npuops.ascend._common
  - npuops.ascend._common.internal
  - npuops.ascend._common.place
options:
  orders:
    description: For each service its name, the operation, and what that needs.
    type: list
    elements: dict
    default: []
  tickets:
    description: Work under way, as an earlier call returned it.
    type: list
    elements: dict
    default: []
  secrets:
    description: Keys and secret variables by service, as base64 of JSON, so that no short value masks other output.
    type: str
  supervisor:
    description: The supervisor's zip archive, as base64. It is kept out of logs for its size.
    type: str
"""

EXAMPLES = r"""
- name: Use the role instead of this module
  ansible.builtin.include_role:
    name: npuops.ascend.vllm_service
"""

RETURN = ""

import base64
import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import AscendError
from ..module_utils._module import PLACE_OPTION, run_module
from ..module_utils._service import progress
from ..module_utils._service.operations import OPERATIONS
from ..module_utils._service.store import Store


def operate(options: dict[str, Any]) -> dict[str, Any]:
    store = Store.at(options["place"])
    secrets = json.loads(base64.b64decode(options["secrets"] or "") or "{}")
    tickets = options["tickets"]
    for order in options["orders"]:
        ticket = {"name": order["name"], "changed": True}
        whole = {**order, **secrets.get(order["name"], {}), "supervisor": options["supervisor"]}
        try:
            ticket.update(OPERATIONS[order["operation"]](store.service(order["name"]), whole))
        except AscendError as error:
            ticket.update(changed=False, failure=str(error), cause=error.cause)
        tickets.append(ticket)
    # Orders return at once, so that a lost connection mostly hits a call that can be repeated.
    return {"tickets": progress.follow(store, tickets, 0 if options["orders"] else progress.SLICE)}


def main() -> None:
    options = {
        "orders": {"type": "list", "elements": "dict", "default": []},
        "tickets": {"type": "list", "elements": "dict", "default": []},
        "secrets": {"type": "str", "no_log": True},
        "supervisor": {"type": "str", "no_log": True},
    }
    run_module(AnsibleModule(argument_spec={**PLACE_OPTION, **options}), operate)


if __name__ == "__main__":
    main()
