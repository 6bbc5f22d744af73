"""List or download a model's files with its source's own client. Managed by npuops.ascend.

It runs where the clients are, in the engine's image or environment. Usage: npuops_fetch.py REQUEST.json
"""

from __future__ import annotations

import concurrent.futures
import contextlib
import fcntl
import glob
import json
import os
import re
import shutil
import subprocess
import sys
import urllib.error
import urllib.request
from typing import Any

PATIENCE = 4


class Unavailable(Exception):
    """The source cannot be reached, or does not give the model."""


class Source:
    def __init__(self, request: dict[str, Any], url: str) -> None:
        self.request, self.url = request, url
        self.repository, self.token = request["repository"], request["token"]

    def list(self) -> tuple[str, dict[str, int]]:
        """The revision that later downloads ask for, and each file's size."""
        raise NotImplementedError

    def download(self, revision: str, paths: Any, folder: str) -> None:
        raise NotImplementedError

    def require_reachable(self) -> None:
        """The clients retry for minutes. A name lookup has no timeout of its own, hence the thread."""
        if self.url.startswith("http"):
            attempt = concurrent.futures.ThreadPoolExecutor().submit(urllib.request.urlopen, self.url, None, PATIENCE)
            try:
                attempt.result(PATIENCE)
            except urllib.error.HTTPError:
                return
            except (OSError, concurrent.futures.TimeoutError) as error:
                reason = str(getattr(error, "reason", error)) or "no answer"
                raise Unavailable(f"it cannot be reached ({reason}); set vllm_hub_url or vllm_proxy") from None


class HuggingFace(Source):
    def list(self) -> tuple[str, dict[str, int]]:
        from huggingface_hub import HfApi, get_hf_file_metadata, hf_hub_url

        api = HfApi(self.url, token=self.token or False)
        info = api.model_info(self.repository, revision=self.request["revision"], files_metadata=True)
        sizes = {file.rfilename: file.size for file in info.siblings or []}

        def size_of(path: str) -> int:
            """Some mirrors list no sizes."""
            url = hf_hub_url(self.repository, path, revision=info.sha, endpoint=self.url)
            size = get_hf_file_metadata(url, token=self.token or False).size if sizes[path] is None else sizes[path]
            return size or 0

        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            return str(info.sha), dict(zip(sizes, pool.map(size_of, sizes)))

    def download(self, revision: str, paths: Any, folder: str) -> None:
        from huggingface_hub import hf_hub_download

        def get(path: str) -> None:
            options = {"revision": revision, "local_dir": folder, "endpoint": self.url, "token": self.token or False}
            hf_hub_download(self.repository, path, **options)

        # File by file: snapshot_download follows the listing's links back to the hub, which breaks on mirrors.
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            for _done in pool.map(get, paths):
                pass


class ModelScope(Source):
    def _api(self) -> Any:
        os.environ["MODELSCOPE_DOMAIN"] = self.url.partition("://")[2]
        os.environ.update(INTRA_CLOUD_ACCELERATION="false", MODELSCOPE_API_TOKEN=self.token or "")
        from modelscope.hub.api import HubApi

        return HubApi(self.url)

    def list(self) -> tuple[str, dict[str, int]]:
        revision, api = self.request["revision"] or "master", self._api()
        cookies = api.get_cookies(self.token) if self.token else False
        files = api.get_model_files(self.repository, revision, recursive=True, use_cookies=cookies)
        return revision, {file["Path"]: file["Size"] for file in files if file["Type"] != "tree"}

    def download(self, revision: str, paths: Any, folder: str) -> None:
        self._api()
        from modelscope.hub.snapshot_download import snapshot_download

        # The domain means https. Only newer clients can be told otherwise, so only then are they.
        plain = {} if self.url.startswith("https:") else {"endpoint": self.url}
        patterns = [glob.escape(path) for path in paths]
        snapshot_download(self.repository, revision, local_dir=folder, allow_patterns=patterns, **plain)


class Git(Source):
    @property
    def _clone(self) -> str:
        return os.path.join(self.request["staging"], "clone")

    def _git(self, *arguments: str) -> str:
        helper = '!f() { echo username=oauth2; echo "password=$NPUOPS_TOKEN"; }; f'
        options = ["-c", f"credential.helper={helper}"] if self.token else []
        environment = {"GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1", "NPUOPS_TOKEN": self.token or ""}
        environment["GIT_SSH_COMMAND"] = f"ssh -o BatchMode=yes -o ConnectTimeout={PATIENCE}"
        command = ["git", "-C", self._clone, *options, *arguments]
        done = subprocess.run(command, capture_output=True, env={**os.environ, **environment}, check=False)
        if done.returncode:
            raise Unavailable(" ".join(done.stderr.decode(errors="replace").split())[-300:])
        return os.fsdecode(done.stdout)

    def list(self) -> tuple[str, dict[str, int]]:
        if not (shutil.which("git") and shutil.which("git-lfs")):
            raise Unavailable("neither the host nor the image has git and git-lfs; install them on the host")
        shutil.rmtree(self._clone, ignore_errors=True)
        os.mkdir(self._clone)
        self._git("init", "-q")
        self._git("remote", "add", "origin", "--", self.url)
        self._git("lfs", "install", "--local")
        self._git("fetch", "--depth=1", "origin", "--", self.request["revision"] or "HEAD")
        self._git("checkout", "-q", "FETCH_HEAD")
        paths = [os.path.join(self._clone, path) for path in self._git("ls-files", "-z").split("\0") if path]
        sizes = {os.path.relpath(path, self._clone): _size_behind(path) for path in paths if not os.path.islink(path)}
        return self._git("rev-parse", "HEAD").strip(), sizes

    def download(self, revision: str, paths: Any, folder: str) -> None:
        self._git("lfs", "pull", "--include", ",".join(f"/{path}" for path in paths))
        for path in paths:
            target = os.path.join(folder, path)
            os.makedirs(os.path.dirname(target), exist_ok=True)
            if os.path.exists(target):
                os.unlink(target)
            os.link(os.path.join(self._clone, path), target)


def _size_behind(path: str) -> int:
    with open(path, "rb") as file:
        pointer = re.match(rb"version https://git-lfs.*\nsize (\d+)\n", file.read(300), re.DOTALL)
    return int(pointer.group(1)) if pointer else os.path.getsize(path)


SOURCES = {"huggingface": HuggingFace, "modelscope": ModelScope, "git": Git}


def explain(error: Exception) -> str:
    if isinstance(error, Unavailable):
        return str(error)
    if isinstance(error, ImportError):
        return f"its client is missing ({error}); use an official image, or install it in the environment"
    said = " ".join(str(error).split())[:300]
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403):
        return f"it has no such public model, or vllm_hub_token is missing or wrong (HTTP {status})"
    return "it has no such model or revision (HTTP 404)" if status == 404 else f"{type(error).__name__}: {said}"


def list_files(source: Source, kind: str) -> None:
    staging = source.request["staging"]
    revision, files = source.list()
    small = [path for path in files if os.path.basename(path) in source.request["metadata"]]
    if not any(os.path.basename(path) == "config.json" for path in small):
        raise Unavailable("it has no config.json there")
    shutil.rmtree(os.path.join(staging, "metadata"), ignore_errors=True)
    source.download(revision, small, os.path.join(staging, "metadata"))
    with open(os.path.join(staging, "listing.new"), "w") as file:
        json.dump({"source": kind, "revision": revision, "files": files}, file)
    os.rename(file.name, os.path.join(staging, "listing.json"))


def main(request_path: str) -> int:
    with open(request_path, encoding="utf-8") as file:
        request = json.load(file)
    os.umask(0o022)
    with contextlib.suppress(OSError):  # NFS cannot lock a folder
        fcntl.flock(os.open(request["staging"], os.O_RDONLY), fcntl.LOCK_EX)
    if request["proxy"]:
        os.environ.update(dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), request["proxy"]))
    # Xet transfers go to the hub's own storage, past any mirror, and do not resume.
    os.environ.update(HF_HUB_OFFLINE="0", HF_HUB_DISABLE_XET="1", HF_HUB_DISABLE_PROGRESS_BARS="1", TQDM_DISABLE="1")
    failures = []
    for kind, url in request["sources"]:
        source = SOURCES[kind](request, url)
        try:
            source.require_reachable()
            if request["paths"] is None:
                list_files(source, kind)
            else:
                source.download(request["pinned"], request["paths"], os.path.join(request["staging"], "files"))
        except Exception as error:  # each client has exceptions of its own
            failures.append(f"npuops: {url}: {explain(error)}")
        else:
            return 0
    print("\n".join(failures).replace(request["token"] or "\0", "********"), flush=True)
    return 1


if __name__ == "__main__":
    os._exit(main(sys.argv[1]))  # without waiting for a name lookup that hangs
