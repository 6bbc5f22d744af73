#!/usr/bin/python
# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _probe
short_description: Ask models and judge their answers
version_added: 0.1.0
description:
  - Proves each target at the same time, and changes nothing.
author: The npuops.ascend developers (!UNKNOWN)
extends_documentation_fragment:
  - npuops.ascend._common
  - npuops.ascend._common.internal
  - npuops.ascend._common.place
options:
  targets:
    description: For each target the service's name or a URL, and optionally the checks.
    type: list
    elements: dict
    required: true
  secrets:
    description: Keys by target, as base64 of JSON. A deployed service's key is read on the host.
    type: str
"""

EXAMPLES = r"""
- name: Use the role instead of this module
  ansible.builtin.include_role:
    name: npuops.ascend.vllm_verify
"""

RETURN = ""

import base64
import concurrent.futures
import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import PLACE_OPTION, run_module
from ..module_utils._proof.targets import prove_target
from ..module_utils._service.store import Store


def probe(options: dict[str, Any]) -> dict[str, Any]:
    keys = json.loads(base64.b64decode(options["secrets"] or "") or "{}")
    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        return {
            "proofs": list(
                pool.map(
                    lambda target: prove_target(Store.at(options["place"]), target, keys.get(target["name"])),
                    options["targets"],
                )
            )
        }


def main() -> None:
    options = {
        "targets": {"type": "list", "elements": "dict", "required": True},
        "secrets": {"type": "str", "no_log": True},
    }
    run_module(AnsibleModule(argument_spec={**PLACE_OPTION, **options}, supports_check_mode=True), probe)


if __name__ == "__main__":
    main()
