#!/usr/bin/python
# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _journal
short_description: Read the logs of services
version_added: 0.1.0
description:
  - Returns the last lines, or those after the cursors.
author: The npuops.ascend developers (!UNKNOWN)
extends_documentation_fragment:
  - npuops.ascend._common
  - npuops.ascend._common.internal
  - npuops.ascend._common.place
options:
  cursors:
    description: For each instance, where the last call stopped; null at first.
    type: dict
    required: true
  services:
    description: The names in O(cursors) are those of services, and stand for all their instances.
    type: bool
    default: false
  lines:
    description: How many lines to begin with.
    type: int
    required: true
"""

EXAMPLES = r"""
- name: Use the role instead of this module
  ansible.builtin.include_role:
    name: npuops.ascend.vllm
"""

RETURN = ""


from typing import TYPE_CHECKING, Mapping

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import PLACE_OPTION, run_module
from ..module_utils._store.names import in_order
from ..module_utils._store.store import Store
from ..module_utils._store.units import unit_of

if TYPE_CHECKING:
    from ..module_utils._contract.json_types import JsonObject


def run(options: JsonObject) -> Mapping[str, object]:
    store, cursors, logs = Store.at(options["place"]), options["cursors"], {}
    if options["services"]:
        ids = {name: [each.id for each in store.instances() if each.belongs_to(name)] for name in cursors}
        cursors = dict.fromkeys(each for name in ids for each in in_order(ids[name]) or [name])
    for name, cursor in cursors.items():
        lines, cursor = unit_of(store.instance(name)).log(options["lines"], cursor)
        logs[name] = {"lines": lines, "cursor": cursor}
    return {"logs": logs}


def main() -> None:
    options = {
        "cursors": {"type": "dict", "required": True},
        "services": {"type": "bool", "default": False},
        "lines": {"type": "int", "required": True},
    }
    run_module(AnsibleModule(argument_spec={**PLACE_OPTION, **options}, supports_check_mode=True), run)


if __name__ == "__main__":
    main()
