"""Keep what Python compiles out of zip files. It compiles each of Ansible's modules twice at every call otherwise."""

from __future__ import annotations

import _imp
import marshal
import os
import zipimport

_FOLDER = f"/var/tmp/lab-code-{os.getuid()}"
_compile = zipimport._compile_source  # type: ignore[attr-defined]


def _cached(name: str, source: bytes) -> object:
    path = f"{_FOLDER}/{_imp.source_hash(0, source).hex()}"
    try:
        with open(path, "rb") as file:
            return marshal.loads(file.read())
    except (OSError, EOFError, ValueError):
        pass
    code = _compile(name, source)
    os.makedirs(_FOLDER, 0o700, exist_ok=True)
    with open(f"{path}.{os.getpid()}", "wb") as new:
        marshal.dump(code, new)
    os.rename(new.name, path)
    return code


zipimport._compile_source = _cached  # type: ignore[attr-defined]
