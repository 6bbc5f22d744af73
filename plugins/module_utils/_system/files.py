"""Read files as people save them, and write ours so that no reader sees half of one."""

from __future__ import annotations

import codecs
import contextlib
import json
import os
import re
import stat
import tempfile
from typing import TYPE_CHECKING

from .._contract.errors import AscendError

if TYPE_CHECKING:
    from .._contract.json_types import JsonObject

MAX_FILE_BYTES = 128 * 2**20  # the largest real quantization descriptions are about 20 MB
LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_REPEATS = re.compile(r'(": ?"([\w.-]+)")(?:,[ \t\r\n]*"[^"]*": ?"\2"){1,1000}', re.ASCII)


def decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("gb18030", errors="replace")  # what Chinese Windows saves


def read_bytes(path: str, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise AscendError(f"{path} is not a regular file.", "unreadable")
        if status.st_size > limit:
            raise AscendError(f"{path} is {status.st_size >> 20} MiB; the limit is {limit >> 20} MiB.", "too_large")
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise AscendError(f"Cannot read {path}: {error.strerror}.", "unreadable") from None


def read_text(path: str) -> str:
    """Return the file's text, or nothing when it cannot be read."""
    try:
        return decode(read_bytes(path))
    except AscendError:
        return ""


def read_json(path: str, limit: int = MAX_FILE_BYTES) -> JsonObject:
    return parse_json(read_json_text(path, limit), path)


def read_json_text(path: str, limit: int = MAX_FILE_BYTES) -> str:
    data = read_bytes(path, limit)
    if data.startswith(LFS_POINTER):
        raise AscendError(lfs_message(path), "lfs_pointer")
    return decode(data)


def without_repeats(text: str) -> str:
    """Drop the JSON entries whose value is that of the one before, because parsing an entry for each tensor is slow."""
    return _REPEATS.sub(r"\1", text)


def parse_json(text: str, path: str) -> JsonObject:
    try:
        value = json.loads(text)
    except RecursionError:
        raise AscendError(f"{path} is nested hundreds of levels deep; real ones have under 10.", "corrupt") from None
    except ValueError as error:
        raise AscendError(f"{path} is not valid JSON ({error}). Mend it or download it again.", "corrupt") from None
    if not isinstance(value, dict):
        raise AscendError(f"{path} holds no JSON object. Download it again.", "corrupt")
    return value


def lfs_message(path: str) -> str:
    return f"{path} is a Git LFS pointer, not the file itself. Run `git lfs pull` in the repository."


def read_key_values(path: str) -> dict[str, str]:
    """Read a file of `key=value` lines, such as os-release or the driver's version.info."""
    pairs = (line.partition("=") for line in read_text(path).splitlines() if "=" in line)
    return {key.strip(): value.strip().strip("\"'") for key, _equals, value in pairs}


def write_atomically(path: str, content: str | bytes, mode: int = 0o644, owner: int = -1) -> None:
    descriptor, temporary = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".new-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fchown(descriptor, owner, -1)
            os.fsync(descriptor)
        os.rename(temporary, path)
    finally:
        remove_file(temporary)


def write_json(path: str, value: object, mode: int = 0o644) -> None:
    write_atomically(path, json.dumps(value, indent=1, sort_keys=True) + "\n", mode)


def make_directory(path: str, mode: int = 0o755) -> None:
    """Make a folder and its parents, whatever the umask is.

    Hardened hosts have 077, and plans are read without root.
    """
    if not os.path.isdir(path):
        make_directory(os.path.dirname(path))
        with contextlib.suppress(FileExistsError):
            os.mkdir(path, mode)
            os.chmod(path, mode)


def remove_file(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def list_directory(path: str) -> list[str]:
    try:
        return sorted(os.listdir(path))
    except OSError:
        return []


def _nearest_existing(path: str) -> str:
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return path


def free_bytes(path: str) -> int:
    """Return the free space where `path` is, or will be once it is created."""
    status = os.statvfs(_nearest_existing(path))
    return status.f_bavail * status.f_frsize


def disk_of(path: str) -> int:
    return os.stat(_nearest_existing(path)).st_dev
