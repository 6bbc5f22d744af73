"""Several instances of a service on one host, and updates side by side."""

import contextlib
import os

import pytest

SHORTEST_SLEEP = 0.5
KEY = "sk-0123456789"
WAYS = [{"replicas": 3}, {"update": "side_by_side"}, {"update": "side_by_side", "replicas": 2}]
ways = pytest.mark.parametrize("way", WAYS, ids=lambda way: "-".join(map(str, way.values())))


@pytest.fixture(autouse=True)
def _behind_a_gateway(controller):
    controller.groups["vllm_gateway"] = ["atlas1"]
    controller.variables["api_key"] = [KEY]


def deploy(controller, **variables):
    result = controller.deploy(**variables)
    assert "failed" not in result, result["msg"]
    return result["changed"]


def serving(atlas, key="--max-model-len"):
    return sorted((each.record["name"], each.record["flags"][key]) for each in atlas.open_engines)


def contexts(atlas):
    return [context for _name, context in serving(atlas)]


@contextlib.contextmanager
def watching(atlas, clock):
    """Yield what clients could reach, at each moment."""
    seen, watcher = [], object()

    def watch():
        while True:
            seen.append(atlas.open_engines)
            clock.sleep(0.2)

    clock.in_background(watch, process=watcher)
    yield seen
    clock.kill(watcher)


def test_each_replica_has_its_own_cards_port_and_unit(controller, atlas):
    deploy(controller, replicas=3, port=9000, devices="2-7")
    found = [(each.record["name"], each.record["plan"]["devices"], each.record["port"]) for each in atlas.running]
    assert found == [("default", [2, 3], 9000), ("default.r2", [4, 5], 9001), ("default.r3", [6, 7], 9002)]
    assert [unit.path[11:] for unit in atlas.units if unit.text()] == [f"vllm-{name}.service" for name, *_ in found]
    assert not deploy(controller, replicas=3, port=9000, devices="2-7")


def test_changing_the_number_restarts_none_that_stay(controller, atlas):
    for count in (1, 4, 2, 1):
        deploy(controller, replicas=count)
        assert (atlas.running, len(atlas.store.claims())) == (atlas.engines[:count], count)
    assert not os.path.exists(atlas.store.instance("default.r2").home)


def test_a_replica_that_goes_finishes_its_requests(controller, atlas, clock):
    deploy(controller, replicas=2)
    atlas.running[1].busy_until = ends = clock.now() + 50
    deploy(controller, replicas=1)
    assert atlas.engines[1].stopped_at > ends


def test_a_new_replica_takes_the_image_of_the_others(controller, atlas):
    atlas.images = {"quay.io/ascend/vllm-ascend:v0.18.0"}
    deploy(controller)
    atlas.images.add("quay.io/ascend/vllm-ascend:v0.23.0")
    deploy(controller, replicas=2)
    assert [each.record["plan"]["image"][-6:] for each in atlas.running] == ["0.18.0"] * 2


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"replicas": 8}, "Only 6 of the 8 replicas fit, with 1 card for each"),
        ({"replicas": 4, "args": "-tp 2"}, "Only 3 of the 4 replicas fit, with 2 cards for each"),
        ({"replicas": 3, "devices": "2-5", "args": "-tp 2"}, "Only 2 of the 3 replicas fit on the 4 cards"),
        ({"replicas": 2, "devices": "2-4"}, "cannot be divided evenly"),
        ({"replicas": 0}, "from 1 to 64"),
        ({"replicas": 2, "port": 65535}, "needs ports above it"),
        ({"replicas": 2, "runtime": "existing_container", "container_name": "c"}, "cannot be drained"),
        ({"services": [{"name": "a", "replicas": 2}, {"name": "a.r2"}]}, "like another service"),
    ],
)
def test_what_cannot_work_is_refused(controller, atlas, variables, said):
    atlas.hardware.occupy(0, 1)
    assert said in controller.deploy(**variables)["msg"]
    assert atlas.engines == []


def test_a_goal_shares_the_cards_evenly(controller, atlas):
    deploy(controller, replicas=2, goal="throughput")
    assert [each.record["plan"]["devices"] for each in atlas.running] == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert not deploy(controller, replicas=2, goal="throughput")


@ways
def test_a_good_update_leaves_clients_an_engine_at_every_moment(controller, atlas, clock, way):
    deploy(controller, **way)
    count = len(atlas.running)
    for context in (8192, 4096):
        with watching(atlas, clock) as seen:
            assert deploy(controller, context=context, **way)
        assert min(map(len, seen)) == (count if "update" in way else count - 1)
        assert (contexts(atlas), len(atlas.running), len(atlas.store.claims())) == (
            [str(context)] * count,
            count,
            count,
        )
        assert not deploy(controller, context=context, **way)


@pytest.mark.parametrize(
    ("way", "failing"),
    [(WAYS[0], "default"), (WAYS[0], "default.r3"), (WAYS[1], "default.b"), (WAYS[2], "default.r2.b")],
)
def test_the_first_failure_takes_all_back(controller, atlas, clock, way, failing):
    deploy(controller, **way, context=4096)
    deploy(controller, **way, context=2048)
    deploy(controller, **way, env={"HF_TOKEN": "the-old-token"})
    before, claims = serving(atlas), atlas.store.claims()
    env = {"FAULT": "noise", "FAULT_IN": failing, "HF_TOKEN": "the-new-token"}
    with watching(atlas, clock) as seen:
        result = controller.deploy(**way, context=8192, env=env)
    assert f"service default: {failing}: " in result["msg"]
    assert "is noise" in result["msg"]
    assert all(seen)
    reached = {each for engines in seen for each in engines if "FAULT" in each.record["plan"]["env"]}
    assert [each for each in reached if each.fault or "update" in way] == []
    assert (serving(atlas), atlas.store.claims()) == (before, claims)
    assert all("the-old-token" in each.secret_env for each in atlas.running)
    assert not deploy(controller, **way, env={"HF_TOKEN": "the-old-token"})
    assert "failed" not in controller.run("control", {"operation": "rollback"})
    assert set(contexts(atlas)) == {"2048"}


@ways
@pytest.mark.parametrize("accident", ["reboot", "killed"])
@pytest.mark.parametrize("fault", [None, "noise"])
def test_the_host_finishes_or_undoes_it_alone_whenever_it_is_interrupted(
    controller, atlas, clock, way, accident, fault
):
    deploy(controller, **way, context=2048)
    count, own, outcomes = len(atlas.running), atlas.store.instance("default.update"), set()
    for at, moment in enumerate((0.1, 1.2, 3, 5.6, 6.4, 7.5, 9, 14, 21)):
        old, new = contexts(atlas)[0], str(4096 + at)
        last = atlas.running[-1].record["name"] if "update" not in way else None
        controller.send(**way, context=new, env={"FAULT": fault, "FAULT_IN": last and "default.r3"})
        clock.sleep(moment)
        atlas.reboot() if accident == "reboot" else atlas.unit(own.id).kill()
        clock.until(lambda: not own.is_changing() and len(atlas.open_engines) == len(atlas.running) == count)
        assert contexts(atlas) in ([old] * count, [new] * count)
        assert len(atlas.store.claims()) == sum(bool(unit.text()) for unit in atlas.units) == count
        outcomes.add(contexts(atlas)[0] == new)
    assert outcomes == ({False} if fault else {True} if accident == "killed" else {True, False})


@ways
def test_a_rollback_goes_back_without_an_outage_and_says_what_differs(controller, atlas, clock, way):
    deploy(controller, **way, context=4096)
    deploy(controller, **way, context=8192)
    deploy(controller, **way, context=8192, api_key="sk-rotated-since")
    for context in ("4096", "8192"):
        with watching(atlas, clock) as seen:
            assert "failed" not in controller.run("control", {"operation": "rollback"})
        assert all(seen)
        assert set(contexts(atlas)) == {context}
        assert all(atlas.admits(each, "sk-rotated-since") and not atlas.admits(each, KEY) for each in atlas.running)
    assert "--max-model-len 8192 -> 4096" in controller.text


@ways
def test_day_two_knows_all_instances(controller, atlas, way):
    deploy(controller, **way)
    deploy(controller, **way, context=8192)
    ids = [name for name, _context in serving(atlas)]
    rows = controller.run("status", {"step": "look"})["status"]["instances"]
    assert [(each["id"], each["state"]) for each in rows] == [(name, "healthy") for name in ids]
    assert [each["id"] for each in controller.run("verify")["services"]["default"]["instances"]] == ids
    controller.run("logs")
    assert all(f"atlas1 {name} | " in controller.text for name in ids)
    for operation, count in (("stop", 0), ("start", len(ids)), ("remove", 0)):
        assert "failed" not in controller.run("control", {"operation": operation})
        assert len(atlas.running) == count
    assert atlas.store.instances() == []


@ways
def test_a_stop_during_an_update_leaves_all_stopped_on_the_old_release(controller, atlas, clock, way):
    deploy(controller, **way)
    controller.send(**way, context=8192, env={"FAULT": "slow"})
    clock.sleep(100 if "update" not in way else 10)
    assert "failed" not in controller.run("control", {"operation": "stop"})
    clock.sleep(30)
    assert atlas.running == []
    assert {each.proven()["flags"]["--max-model-len"] for each in atlas.store.deployed("default")} == {"32768"}


def test_a_second_controller_waits_and_other_services_keep_off_the_planned_cards(controller, atlas):
    deploy(controller, update="side_by_side")
    controller.send(update="side_by_side", context=8192)
    assert controller.plan(name="other")["plan"]["services"][0]["devices"] == [2]
    assert not deploy(controller, update="side_by_side", context=8192)
    assert "waiting for an earlier deploy" in controller.text


@pytest.mark.parametrize(("variables", "said"), [({}, "Free some"), ({"devices": 0}, "Name others in vllm_devices")])
def test_side_by_side_without_spare_cards_changes_nothing(controller, atlas, variables, said):
    deploy(controller, **variables)
    atlas.hardware.occupy(*range(1, 8))
    message = controller.deploy(update="side_by_side", context=8192, **variables)["msg"]
    assert "no spare cards" in message
    assert said in message
    assert atlas.running == atlas.engines[:1] == atlas.engines


def test_side_by_side_needs_something_that_gives_clients_one_address(controller):
    controller.groups.clear()
    assert "[vllm_gateway]" in controller.deploy(update="side_by_side")["msg"]
    assert deploy(controller, update="side_by_side", force=True)


def test_side_by_side_takes_the_named_port_whenever_that_is_free(controller, atlas):
    ports = []
    for port, context in ((9000, 2048), (9000, 4096), (9500, 4096), (9500, 8192), (9500, 2048)):
        deploy(controller, update="side_by_side", port=port, context=context)
        ports.append(atlas.running[0].record["port"])
    assert ports == [9000, 9100, 9500, 9600, 9500]


@ways
def test_a_former_name_is_answered_until_the_next_update(controller, atlas, way):
    deploy(controller, **way, served_name="old")
    deploy(controller, **way, served_name="new")
    assert {names for _id, names in serving(atlas, "--served-model-name")} == {"new old"}
    assert "Clients that ask for old get new" in controller.text
    assert not deploy(controller, **way, served_name="new")
    deploy(controller, **way, served_name="new", context=8192)
    assert {names for _id, names in serving(atlas, "--served-model-name")} == {"new"}


def test_the_gateway_learns_both_addresses_and_the_engines_both_keys(controller, atlas):
    deploy(controller, replicas=2)
    changes = {"replicas": 2, "port": 9000, "api_key": "sk-the-new-key"}
    plan = controller.plan(**changes)["plan"]
    listed = controller.run("replicas", {"gateways": ["atlas1"], "plan": plan}, **changes)["services"]
    assert {name: each["url"][-4:] for name, each in listed.items()} == {
        "default": "8000",
        "default.r2": "8001",
        "default (planned)": "9000",
        "default.r2 (planned)": "9001",
    }
    assert all(atlas.admits(each, key) for each in atlas.running for key in (KEY, "sk-the-new-key"))
    assert "failed" not in controller.run("apply", {"plan": plan}, **changes)
    assert not any(atlas.admits(each, KEY) for each in atlas.running)
