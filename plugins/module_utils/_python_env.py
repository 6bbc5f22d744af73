"""What a Python environment holds, and where CANN is."""

from __future__ import annotations

import glob
import json
import os
from typing import Any

from . import _command
from ._errors import AscendError
from ._model.search import expand_home
from ._text import shorten

# Nothing is imported: that would take the better part of a minute, and need CANN.
_DESCRIBE = """
import importlib.metadata as metadata, importlib.util, json, sys
def folder(name):
    spec = importlib.util.find_spec(name)
    return next(iter(spec.submodule_search_locations or []), None) if spec else None
packages = {str(d.metadata["Name"]).lower().replace("_", "-"): d.version for d in list(metadata.distributions())[::-1]}
folders = {name: folder(name) for name in ("torch", "torch_npu", "vllm_ascend")}
print(json.dumps({"python": "%d.%d" % sys.version_info[:2], "packages": packages, "folders": folders}))
"""
_CANN_ROOTS = ("/usr/local/Ascend", "~/Ascend")
_CANN_SCRIPTS = {"toolkit": ("ascend-toolkit/set_env.sh", "cann/set_env.sh"), "atb": ("nnal/atb/set_env.sh",)}


def read(path: str) -> dict[str, Any]:
    """`path` is the environment's folder, or a program in its bin folder."""
    prefix = os.path.abspath(expand_home(path))
    prefix = os.path.dirname(os.path.dirname(prefix)) if os.path.isfile(prefix) else prefix
    python = os.path.join(prefix, "bin", "python3")
    finished = _command.run([python, "-I", "-c", _DESCRIBE])
    if not finished.ok:
        raise AscendError(
            f"vllm_python_env is {path}, but its Python does not run: {shorten(finished.output[-200:], 200)}. "
            "Name the folder of a venv or conda environment with Python 3.9 or later.",
            "not_found",
        )
    described = json.loads(finished.stdout.splitlines()[-1])
    folders = described.pop("folders")
    return {
        **described,
        "prefix": prefix,
        "has_command": os.path.isfile(os.path.join(prefix, "bin", "vllm")),
        "libraries": [f"{folders[name]}/lib" for name in ("torch", "torch_npu") if folders[name]],
        "compiler": next(iter(_matches(prefix, "bin/*-conda-linux-gnu-g++")), None),
        "custom_operators": _matches(folders["vllm_ascend"], "_cann_ops_custom/vendors/*/bin/set_env.bash"),
        **{name: _first_script(candidates) for name, candidates in _CANN_SCRIPTS.items()},
    }


def _matches(folder: str | None, pattern: str) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(folder), pattern))) if folder else []


def _first_script(candidates: tuple[str, ...]) -> str | None:
    paths = (os.path.join(expand_home(root), candidate) for root in _CANN_ROOTS for candidate in candidates)
    return next(filter(os.path.isfile, paths), None)
