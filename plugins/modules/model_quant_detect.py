#!/usr/bin/python
# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: model_quant_detect
short_description: Tell how a model is quantized, and whether its files are whole
version_added: 0.1.0
description:
  - Tells ModelSlim formats, pre-split C(sharded_state) checkpoints, compressed-tensors, AWQ, GPTQ and FP8 apart, and
    gives the C(vllm serve) flags that the files call for.
  - Reads JSON files and safetensors headers only, never tensor data. Faults of the files are returned in RV(problems)
    and do not fail the task.
author: The npuops.ascend developers (!UNKNOWN)
extends_documentation_fragment:
  - npuops.ascend._common
  - npuops.ascend._common.read_only
options:
  path:
    description: A model's folder, the one that holds C(config.json). Give this or O(paths).
    type: str
  paths:
    description: Several such folders. The readings are returned in RV(models).
    type: list
    elements: str
  details:
    description: Also return all else that a deploy is planned from, such as RV(config).
    type: bool
    default: false
    version_added: 0.2.0
seealso:
  - module: npuops.ascend.model_find
"""

EXAMPLES = r"""
- name: Read a model
  npuops.ascend.model_quant_detect:
    path: /home/weights/Qwen3-32B-W8A8
  register: model

- name: Stop at an unfinished download
  ansible.builtin.assert:
    that: model.problems | length == 0
    fail_msg: "{{ model.problems | map(attribute='message') }}"
"""

RETURN = r"""
path:
  description: The folder that was read.
  returned: with O(path)
  type: str
architecture:
  description: The first of the config's C(architectures).
  returned: with O(path)
  type: str
quantization:
  description: The format of the weights.
  returned: with O(path)
  type: dict
  contains:
    method:
      description: V(none), V(ascend) for ModelSlim, or the config's C(quant_method), such as V(compressed-tensors),
        V(awq), V(gptq) or V(fp8).
      type: str
    scheme:
      description: The scheme of most tensors. Null when unquantized or unknown.
      type: str
      sample: W8A8_DYNAMIC
    schemes:
      description: Every scheme in use, the commonest first.
      type: list
      elements: str
    source:
      description: The file that says so.
      type: str
serve_args:
  description: The flags that these files need. C(--quantization ascend) is among them for ModelSlim weights only.
  returned: with O(path)
  type: list
  elements: str
  sample: [--quantization, ascend, --load-format, sharded_state, --tensor-parallel-size, "4"]
sharded_tp:
  description: The tensor-parallel size that a pre-split checkpoint was made for, else null.
  returned: with O(path)
  type: int
weights_bytes:
  description: Size of the tensors in the whole files. A tied output head counts once.
  returned: with O(path)
  type: int
problems:
  description: What would stop vLLM from loading the model.
  returned: with O(path)
  type: list
  elements: dict
  contains:
    cause:
      description: The kind of fault.
      type: str
      choices: [missing_shard, truncated, lfs_pointer, corrupt, unreadable, too_large, no_weights, no_config,
        description_name, not_found]
    message:
      description: The file, the fault and the fix.
      type: str
config:
  description: C(config.json), without its quantization settings and labels.
  returned: with O(path) and O(details)
  type: dict
  version_added: 0.2.0
expert_bytes:
  description: The part of RV(weights_bytes) that is in experts.
  returned: with O(path) and O(details)
  type: int
  version_added: 0.2.0
quantization_details:
  description: C(group_size), C(is_block_wise), C(leaves_vision_out), C(quantizes_cache) and C(quantizes_vision).
  returned: with O(path) and O(details)
  type: dict
  version_added: 0.2.0
fingerprint:
  description: A hash of the sizes and modification times of the files that vLLM reads.
  returned: with O(path) and O(details)
  type: str
  version_added: 0.2.0
chat_template:
  description: Whether one is C(present), takes C(tools) and C(always_thinks). Null without tokenizer files.
  returned: with O(path) and O(details)
  type: dict
  version_added: 0.2.0
sentence_transformer:
  description: Whether the folder has a C(modules.json).
  returned: with O(path) and O(details)
  type: bool
  version_added: 0.2.0
max_seq_length:
  description: The limit in C(sentence_bert_config.json), else null.
  returned: with O(path) and O(details)
  type: int
  version_added: 0.2.0
has_mtp:
  description: Whether the weights have the layers for multi-token prediction.
  returned: with O(path) and O(details)
  type: bool
  version_added: 0.2.0
small_files:
  description: The names of the folder's Python and JSON files.
  returned: with O(path) and O(details)
  type: list
  elements: str
  version_added: 0.2.0
link_targets:
  description: What the symbolic links in the folder point to, outside it.
  returned: with O(path) and O(details)
  type: list
  elements: str
  version_added: 0.2.0
cause:
  description: Why the module failed. V(not_found) when O(path) is no folder.
  returned: failure
  type: str
models:
  description: For each folder, the values above. A folder that is not there has a V(not_found) problem and null values.
  returned: with O(paths)
  type: list
  elements: dict
"""


import os
from typing import TYPE_CHECKING, Mapping

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.validation import check_type_path

from ..module_utils._model import folder
from ..module_utils._module import run_module

if TYPE_CHECKING:
    from ..module_utils._contract.json_types import JsonObject


def _folder_for(path: str) -> str:
    """A folder may have a $ in its name, so variables are expanded only if no folder has the name as it is."""
    return path if os.path.isdir(path) else str(check_type_path(path))


def run(options: JsonObject) -> Mapping[str, object]:
    if options["paths"] is None:
        return folder.report(_folder_for(options["path"]), options["details"])
    return {"models": [folder.report_among_many(_folder_for(path), options["details"]) for path in options["paths"]]}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "str"},
            "paths": {"type": "list", "elements": "str"},
            "details": {"type": "bool", "default": False},
        },
        mutually_exclusive=[("path", "paths")],
        required_one_of=[("path", "paths")],
        supports_check_mode=True,
    )
    run_module(module, run)


if __name__ == "__main__":
    main()
