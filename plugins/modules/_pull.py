#!/usr/bin/python
# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _pull
short_description: Pull an image in the background
version_added: 0.1.0
description:
  - Starts the pull unless it is running, and reports on it after at most ten seconds.
author: The npuops.ascend developers (!UNKNOWN)
extends_documentation_fragment:
  - npuops.ascend._common
  - npuops.ascend._common.internal
  - npuops.ascend._common.place
options:
  image:
    description: The image's reference.
    type: str
    required: true
  start:
    description: Whether this is the first call.
    type: bool
    default: true
  archive:
    description: A file on the host to load the image from, instead of a registry.
    type: str
  config:
    description: Docker's C(config.json) for this pull, with the registry's login.
    type: str
"""

EXAMPLES = r"""
- name: Use the role instead of this module
  ansible.builtin.include_role:
    name: npuops.ascend.vllm_container
"""

RETURN = ""

import re
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _command, _docker
from ..module_utils._errors import AscendError
from ..module_utils._jobs import Job
from ..module_utils._module import PLACE_OPTION, run_module
from ..module_utils._proof.diagnosis import explain
from ..module_utils._service.progress import SLICE
from ..module_utils._service.store import Store


def pull(options: dict[str, Any]) -> dict[str, Any]:
    image = options["image"]
    job = Job(Store.at(options["place"]).run, f"pull {image}")
    if options["start"]:
        files = {"config.json": options["config"]} if options["config"] else {}
        verb = ["load", "--input", options["archive"]] if options["archive"] else ["pull", image]
        job.start([_command.which("docker") or "docker", *["--config", job.path()] * bool(files), *verb], files)
    state = job.wait(SLICE)
    if state["done"] and not _docker.image(image):
        said = explain(" ".join(state["lines"][-2:]) or "It was interrupted.")
        advice = "Set vllm_image_repository to a mirror that the host can reach, or bring the image in vllm_bundle."
        if re.search("unauthorized|auth credentials|denied", said):
            advice = "Check the image's name, and set vllm_registry_login to user:password."
        if options["archive"]:
            raise AscendError(f"{image} could not be loaded. {said}\nCheck Docker's disk with `df -h`.", "pull_failed")
        raise AscendError(f"{image} could not be pulled. {said}\n{advice}", "pull_failed")
    layers = {line.partition(":")[0] for line in state["lines"] if line.endswith(("fs layer", "Already exists"))}
    complete = sum(line.endswith(("Pull complete", "Already exists")) for line in state["lines"])
    stage = f"loading {image}" if options["archive"] else f"pulling {image}: {complete} of {len(layers)} layers"
    return {"changed": True, "done": state["done"], "stage": stage}


def main() -> None:
    options = {
        "image": {"type": "str", "required": True},
        "start": {"type": "bool", "default": True},
        "archive": {"type": "str"},
        "config": {"type": "str", "no_log": True},
    }
    run_module(AnsibleModule(argument_spec={**PLACE_OPTION, **options}), pull)


if __name__ == "__main__":
    main()
