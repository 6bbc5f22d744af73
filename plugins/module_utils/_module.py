"""The shell that every module shares."""

from __future__ import annotations

from typing import Any, Callable

from ansible.module_utils.basic import AnsibleModule

from ._errors import AscendError

NPU_SMI_OPTIONS = {"npu_smi": {"type": "path"}, "timeout": {"type": "int", "default": 20}}
PLACE_OPTION = {"place": {"type": "dict", "required": True}}


def run_module(module: AnsibleModule, work: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
    try:
        result = work(module.params)
    except AscendError as error:
        module.fail_json(msg=str(error), cause=error.cause)
    except OSError as error:
        module.fail_json(msg=f"The host refused an operation: {error}.", cause="os_error")
    else:
        module.exit_json(**{"changed": False, **result})
