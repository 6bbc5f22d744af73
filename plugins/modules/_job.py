#!/usr/bin/python
# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _job
short_description: Run a script in the background
version_added: 0.1.0
description:
  - With O(files), starts C(job.sh) among them unless it is running. Reports on it after at most ten seconds.
author: The npuops.ascend developers (!UNKNOWN)
extends_documentation_fragment:
  - npuops.ascend._common
  - npuops.ascend._common.internal
  - npuops.ascend._common.place
options:
  key:
    description: What tells this job from others.
    type: str
    required: true
  files:
    description: The script and the files beside it, as base64 of JSON. They may hold secrets.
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
from ..module_utils._operations.progress import SLICE
from ..module_utils._store.data_home import prepare_shared
from ..module_utils._store.store import Store
from ..module_utils._system.jobs import Job

if TYPE_CHECKING:
    from ..module_utils._contract.json_types import JsonObject


def run(options: JsonObject) -> Mapping[str, object]:
    job = Job(Store.at(options["place"]).run, options["key"])
    if options["files"]:
        prepare_shared(Store.at(options["place"]), options["place"].get("data_home"))
        job.start(["bash", job.path("job.sh")], decode_json(options["files"]))
    return job.wait(SLICE)


def main() -> None:
    options = {"key": {"type": "str", "required": True, "no_log": False}, "files": {"type": "str", "no_log": True}}
    run_module(AnsibleModule(argument_spec={**PLACE_OPTION, **options}), run)


if __name__ == "__main__":
    main()
