"""A model hub for the real clients: Hugging Face's and ModelScope's read APIs. Usage: hub.py [CERTIFICATE]

It serves /srv/hub on port 80, or with a certificate on port 443, and also answers as a proxy for any name.
<organization>/<name>/<revision>/ holds the files; `main` is also ModelScope's `master`. A repository with a file
`token` beside its revisions needs that token. The file `rate` limits each transfer, in bytes a second.
Every file sent is logged to `log`.
"""

import hashlib
import json
import re
import ssl
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

_ROUTES = {
    "scope": r"/api/v1/models/([^/]+/[^/]+)(.*)",
    "info": r"/api/models/([^/]+/[^/]+)(?:/revision/)?(.*)",
    "resolve": r"/([^/]+/[^/]+)/resolve/(.*)",
}


def commit_of(folder: Path) -> str:
    return hashlib.sha1(str(folder).encode()).hexdigest()


def files_of(folder: Path) -> dict[str, Path]:
    return {str(path.relative_to(folder)): path for path in sorted(folder.rglob("*")) if path.is_file()}


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() if path.stat().st_size < 2**30 else "0" * 64


class Hub(ThreadingHTTPServer):
    def __init__(self, address: tuple[str, int], folder: Path) -> None:
        super().__init__(address, Handler)
        self.folder = folder
        # What the next requests for a file, or for the `listing`, get: an HTTP status, "cut", "noise" or "no range".
        self.faults: dict[str, list[int | str]] = {}
        self.storage: str | None = None  # a URL that it redirects requests for weights to, as the real hubs do
        self.credentials: list[str] = []

    def next_fault(self, name: str) -> int | str | None:
        return self.faults[name].pop(0) if self.faults.get(name) else None


class Handler(BaseHTTPRequestHandler):
    server: Hub

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        self.query = dict(parse_qsl(url.query))
        offered = self.headers.get("Authorization", "") + self.headers.get("Cookie", "")
        self.server.credentials.append(offered)
        if url.path.startswith("/stored/"):
            return self.send_file(self.server.folder / unquote(url.path).removeprefix("/stored/"), {})
        for route, pattern in _ROUTES.items():
            match = re.fullmatch(pattern, unquote(url.path))
            if match:
                self.repository = self.server.folder / match[1]
                token = self.repository / "token"
                if not self.repository.is_dir() or (token.exists() and token.read_text() not in offered):
                    # Hugging Face does not tell strangers whether a repository exists.
                    return self.reply({"Code": 404, "Message": "not found"}, 404 if route == "scope" else 401)
                is_listing = route == "info" or match[2] == "/repo/files"
                if is_listing and (status := self.server.next_fault("listing")):
                    return self.reply({"Code": status, "Message": "busy"}, int(status))
                return getattr(self, route)(match[2])
        return self.reply({}, 404)

    do_HEAD = do_GET

    def revision(self, name: str) -> Path | None:
        name = "main" if name in ("", "master") else name
        return next((each for each in self.repository.iterdir() if name in (each.name, commit_of(each))), None)

    def info(self, name: str) -> None:
        folder = self.revision(name)
        if not folder:
            return self.reply({"error": "Invalid rev id"}, 404)
        siblings: list[dict[str, object]] = [
            {"rfilename": path, "size": file.stat().st_size} for path, file in files_of(folder).items()
        ]
        for sibling, file in zip(siblings, files_of(folder).values(), strict=True):
            if file.suffix == ".safetensors":
                sibling["lfs"] = {"size": file.stat().st_size, "sha256": digest_of(file), "pointerSize": 134}
        del siblings[0]["size"]  # as some mirrors do
        return self.reply({"id": self.repository.name, "sha": commit_of(folder), "siblings": siblings})

    def resolve(self, rest: str) -> None:
        name, _slash, path = rest.partition("/")
        folder = self.revision(name)
        assert folder
        self.send_file(folder / path, {"X-Repo-Commit": commit_of(folder), "ETag": f'"{digest_of(folder / path)}"'})

    def scope(self, rest: str) -> None:
        folder = self.revision(self.query.get("Revision", ""))
        if not folder:
            return self.reply({"Code": 404, "Message": "no such revision"}, 404)
        if rest == "/repo":
            return self.send_file(folder / self.query["FilePath"], {})
        branches = [
            {"Revision": "master" if e.name == "main" else e.name, "CreatedAt": 0} for e in self.repository.iterdir()
        ]
        files = [
            {
                "Name": file.name,
                "Path": path,
                "Type": "blob",
                "Size": file.stat().st_size,
                "Sha256": digest_of(file),
                "Revision": commit_of(folder),
            }
            for path, file in files_of(folder).items()
            if rest == "/repo/files" and path.startswith(self.query.get("Root", ""))
        ]
        subfolders = {str(parent) for each in files for parent in Path(str(each["Path"])).parents[:-1]}
        files += [
            {"Name": Path(path).name, "Path": path, "Type": "tree", "Size": 0, "Sha256": ""} for path in subfolders
        ]
        data = {"RevisionMap": {"Branches": branches, "Tags": []}, "Files": files}
        return self.reply({"Code": 200, "Success": True, "Data": data})

    def reply(self, value: Any, status: int = 200) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if status >= 429:
            self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def send_file(self, path: Path, headers: dict[str, str]) -> None:
        if self.server.storage and path.suffix == ".safetensors":
            self.send_response(302)
            self.send_header(
                "Location", f"{self.server.storage}/stored/{quote(str(path.relative_to(self.server.folder)))}"
            )
            self.end_headers()
            return
        fault = self.server.next_fault(path.name) if self.command == "GET" else None
        if isinstance(fault, int):
            self.reply({}, fault)
            return
        size = path.stat().st_size
        asked = fault != "no range" and re.match(r"bytes=(\d+)-", self.headers.get("Range", ""))
        start = int(asked[1]) if asked else 0
        self.send_response(206 if asked else 200)
        for name, value in {
            **headers,
            "Content-Length": size - start,
            "Content-Range": f"bytes {start}-{size - 1}/{size}",
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "HEAD":
            return
        with (self.server.folder / "log").open("a") as log:
            print(path.relative_to(self.server.folder), start, file=log)
        rate = self.server.folder / "rate"
        with path.open("rb") as file:
            file.seek(start)
            while chunk := file.read(2**18):
                self.wfile.write(b"!" * len(chunk) if fault == "noise" else chunk)
                if fault == "cut":
                    return
                if rate.exists():
                    time.sleep(len(chunk) / int(rate.read_text()))


if __name__ == "__main__":
    hub = Hub(("", 443 if sys.argv[1:] else 80), Path("/srv/hub"))
    if sys.argv[1:]:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(sys.argv[1])
        hub.socket = tls.wrap_socket(hub.socket, server_side=True)
    hub.serve_forever()
