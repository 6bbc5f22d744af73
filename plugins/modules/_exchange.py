#!/usr/bin/python
# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _exchange
short_description: Open or remove a folder for files that travel
version_added: 0.1.0
description:
  - The folder is in the store, and belongs to the user who logged in.
author: The npuops.ascend developers (!UNKNOWN)
extends_documentation_fragment:
  - npuops.ascend._common
  - npuops.ascend._common.internal
  - npuops.ascend._common.place
options:
  name:
    description: The folder's name.
    type: str
    required: true
  expected:
    description: The sizes of the files that are to be sent. Without it, the folder is removed.
    type: dict
"""

EXAMPLES = r"""
- name: Use the roles or the playbooks instead
  ansible.builtin.include_role:
    name: npuops.ascend.vllm
"""

RETURN = ""


from typing import TYPE_CHECKING, Mapping

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import PLACE_OPTION, run_module
from ..module_utils._operations.exchange import open_folder, remove_folder
from ..module_utils._store.data_home import prepare_shared
from ..module_utils._store.store import Store

if TYPE_CHECKING:
    from ..module_utils._contract.json_types import JsonObject


def run(options: JsonObject) -> Mapping[str, object]:
    if options["expected"]:
        prepare_shared(Store.at(options["place"]), options["place"].get("data_home"))
    store, name = Store.at(options["place"]), options["name"]
    if options["expected"] is not None:
        return open_folder(store, name, options["expected"])
    remove_folder(store, name)
    return {}


def main() -> None:
    options = {"name": {"type": "str", "required": True}, "expected": {"type": "dict"}}
    run_module(AnsibleModule(argument_spec={**PLACE_OPTION, **options}), run)


if __name__ == "__main__":
    main()
