#!/usr/bin/python
# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _survey
short_description: Look at a host, for the plan
version_added: 0.1.0
description:
  - Reads NPUs, holders, driver files, images, models and services in one call, and changes nothing.
author: The npuops.ascend developers (!UNKNOWN)
extends_documentation_fragment:
  - npuops.ascend._common
  - npuops.ascend._common.internal
  - npuops.ascend._common.place
options:
  wishes:
    description: What the plan wants to know.
    type: dict
    required: true
  archive:
    description: The code to run inside existing containers, as base64. It is kept out of logs for its size.
    type: str
"""

EXAMPLES = r"""
- name: Use the role instead of this module
  ansible.builtin.include_role:
    name: npuops.ascend.vllm
"""

RETURN = ""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import PLACE_OPTION, run_module
from ..module_utils._service.store import Store
from ..module_utils._survey import survey


def main() -> None:
    options = {"wishes": {"type": "dict", "required": True}, "archive": {"type": "str", "no_log": True}}
    module = AnsibleModule(argument_spec={**PLACE_OPTION, **options}, supports_check_mode=True)
    run_module(module, lambda given: {"facts": survey(Store.at(given["place"]), given["wishes"], given["archive"])})


if __name__ == "__main__":
    main()
