"""The tests build on each other. The first engines have no key, so the gateway does their draining."""

import json

import pytest

from tests.lab.hosts import eventually
from tests.lab.load import TEXT, steady_load

KEY = "sk-replicas-0123456789"
BROKEN = {"env": {"LAB_FAULT": "noise"}}
MOVED = {"port": 9000, "served_name": "chat", "api_key": "sk-engines-0123456789"}


@pytest.fixture
def host(fleet):
    return fleet["atlas1"]


def containers(host):
    return sorted(host.run("docker ps --format '{{.Names}}'").split())


def listed(host):
    return [each["id"] for each in json.loads(host.http("/v1/models", port=8080, key=KEY)[1])["data"]]


def test_one_command_ends_with_a_proven_gateway(host, play):
    text = play.ok("deploy").text
    assert f"the gateway is at http://{host.address}:8080/v1, and each model has answered" in text
    assert host.answers(8080, KEY)


def test_side_by_side_loses_no_request(host, fleet, play):
    with steady_load(fleet) as outcomes:
        assert "No client has reached the new release" in play.fails("deploy", update="side_by_side", **BROKEN).text
        play.ok("deploy", update="side_by_side", context=8192)
        assert (containers(host), host.cards("default.b")) == (["vllm-default.b"], [1])
        assert play.ok("deploy", update="side_by_side", context=8192).changed == 0
        play.ok("rollback")
    assert set(outcomes) == {("atlas1", TEXT)}
    assert containers(host) == ["vllm-default"]


def test_replicas_lose_no_request_while_the_port_the_name_and_the_key_change(host, fleet, play):
    with steady_load(fleet) as outcomes:
        first = host.container_id()
        play.ok("deploy", replicas=2)
        assert host.container_id() == first
        assert "as they were before" in play.fails("deploy", replicas=2, **MOVED, **BROKEN).text
        play.ok("deploy", replicas=2, **MOVED)
    assert set(outcomes) == {("atlas1", TEXT)}
    assert listed(host) == ["chat"]
    assert [host.answers(port, MOVED["api_key"]) for port in (9000, 9001)] == [True, True]


def test_the_host_finishes_a_change_of_everything_without_the_controller(host, fleet, play):
    changes = {"port": 9200, "served_name": "talk", "api_key": "sk-rotated-0123456789"}
    with steady_load(fleet, "chat") as outcomes:
        deploy = play.start("deploy", update="side_by_side", **changes, env={"LAB_SECONDS_PER_SHARD": 0.5})
        eventually(lambda: "vllm-default.b" in containers(host), 90, "the new release")
        play.kill(deploy)
        eventually(lambda: containers(host) == ["vllm-default.b"], 60, "the end of the old release")
    assert set(outcomes) == {("atlas1", TEXT)}
    assert (host.answers(9200, changes["api_key"]), host.answers(9200, MOVED["api_key"])) == (True, False)


def test_a_loss_of_power_undoes_an_update(host, play):
    before = {"update": "side_by_side", "port": 9200, "served_name": "talk", "api_key": "sk-rotated-0123456789"}
    deploy = play.start("deploy", **before, env={"LAB_SECONDS_PER_SHARD": 30})
    eventually(lambda: "vllm-default" in containers(host), 90, "the new release")
    play.kill(deploy)
    host.reboot(power_cut=True)
    eventually(lambda: host.answers(8080, KEY), 90, "the old release")
    eventually(lambda: host.run("cd /etc/systemd/system; echo vllm-*") == "vllm-default.b.service", what="one unit")
    assert containers(host) == ["vllm-default.b"]


def test_remove_takes_the_service_out(host, play):
    play.ok("remove")
    assert (listed(host), host.http("/health", port=8080)[0]) == ([], 503)
    assert host.run("ls /var/lib/npuops") == "gateway"
