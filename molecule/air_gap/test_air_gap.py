import json
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.lab import machine
from tests.lab.host.make_packages import make_wheels
from tests.lab.hosts import Spec, eventually

IMAGE = Spec("atlas1").image
DRAFT = {"speculative-config": {"method": "eagle3", "model": "Org/Draft", "num_speculative_tokens": 2}}


@pytest.fixture(scope="module")
def connected(fleet, tmp_path_factory):
    """The host first plays the outside world: a hub, and a registry with the image for two CPUs."""
    host, folder = fleet["atlas1"], tmp_path_factory.mktemp("connected")
    for name in ("Tiny", "Draft"):
        host.make_model(f"/srv/hub/Org/{name}/main", "0.6B", gigabytes=0.01)
    host.run("make-env /opt/unused; systemd-run --unit=hub /opt/lab/hub.py")
    host.run("sed -i '/^auth:/,+3d' /etc/docker/registry/config.yml; systemctl start docker-registry")
    eventually(lambda: host.succeeds("curl -s localhost:5000/v2/ && curl -s 127.0.0.1"))
    name = "localhost:5000/ascend/vllm-ascend"
    host.run(
        f"docker tag {IMAGE} {name}:x86; tar -c /etc/hostname | docker import --platform linux/arm64 - {name}:arm; "
        f"docker push {name}:x86; docker push {name}:arm; "
        f"docker manifest create --insecure {name}:v0.23.0 {name}:x86 {name}:arm; "
        f"docker manifest push --insecure {name}:v0.23.0; docker rmi {IMAGE} {name}:x86 {name}:arm"
    )
    make_wheels(folder)
    (folder / "registries.conf").write_text(f'[[registry]]\nlocation = "{host.address}:5000"\ninsecure = true\n')
    # The lab's registry has no TLS, and the user's own configuration of skopeo is left alone.
    (folder / "skopeo").write_text(
        f'#!/bin/sh\nexec {machine.require("skopeo", "skopeo")} --registries-conf {folder}/registries.conf "$@"'
    )
    (folder / "skopeo").chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder), prepend=":")
        yield {
            "model": "Org/Tiny",
            "model_source": "huggingface",
            "hub_url": f"http://{host.address}",
            "image_repository": f"{host.address}:5000/ascend/vllm-ascend",
            "bundle": str(folder / "my bundle"),
            "bundle_board": "a2",
            "services": [
                {"name": "default", "args": DRAFT},
                {"name": "plain", "runtime": "python", "pip_indexes": f"file://{folder}/simple"},
            ],
        }


def test_a_bundle_is_for_the_hosts_cpu_and_not_the_controllers(connected, play, tmp_path):
    play.ok("bundle", "-e", "ansible_host=nowhere.invalid", **{**connected, "bundle": str(tmp_path)})
    with tarfile.open(next((tmp_path / "images").iterdir())) as image:
        config = json.load(image.extractfile(json.load(image.extractfile("manifest.json"))[0]["Config"]))
    assert config["architecture"] == "arm64"
    wheels = {path.name for path in tmp_path.glob("wheels/*/*")}
    assert "torch-2.10.0-cp311-cp311-manylinux_2_28_aarch64.whl" in wheels
    assert not [name for name in wheels if "x86" in name]
    assert "for x86_64; it has" in play.fails("deploy", **{**connected, "bundle": str(tmp_path)}).text


def test_a_host_with_no_route_out_serves_from_the_bundle(connected, fleet, play):
    host, bundle = fleet["atlas1"], connected["bundle"]
    play.ok("bundle", **connected, bundle_cpu="x86_64")
    host.run("systemctl stop hub docker-registry")
    assert play.ok("bundle", **connected, bundle_cpu="x86_64").changed == 0
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=bundle, check=True)
    with tarfile.open(next(Path(bundle).glob("npuops-ascend-*.tar.gz"))) as collection:
        assert "playbooks/deploy.yml" in collection.getnames()

    services = [
        {"name": "default", "args": DRAFT},
        {"name": "plain", "runtime": "python", "python_base": "/opt/python/bin/python3.11"},
    ]
    offline = {**connected, "services": services}
    with open(f"{bundle}/weights/Org/Tiny/model-00002-of-00004.safetensors", "r+b") as shard:
        shard.seek(5000)
        shard.write(b"!")
        shard.flush()
        assert "does not match its checksum" in play.fails("deploy", **offline).text
        shard.seek(5000)
        shard.write(b"\0")
    play.ok("deploy", **offline)
    assert (host.answers(8000), host.answers(8001)) == (True, True)
    draft = json.loads(host.argv()[host.argv().index("--speculative-config") + 1])["model"]
    assert draft.endswith("/Org/Draft")
    assert host.succeeds(f"docker exec vllm-default test -f {draft}/config.json")
    again = play.ok("deploy", **offline)
    assert (again.changed, "sending" in again.text) == (0, False)
    assert host.run("ls /var/lib/npuops").split() == ["envs", "history", "services"]


def test_a_split_takes_its_router_from_the_bundle(connected, fleet, play, monkeypatch):
    split = {**connected, "services": [{"name": "default", "split": "auto"}]}
    play.ok("bundle", **split, bundle_cpu="x86_64")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert "prompt tokens came from the prefiller" in play.ok("deploy", **split).text
