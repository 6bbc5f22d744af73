"""Damaged files, foreign units, starts that never end, and upkeep of the host."""

import fcntl
import os
from pathlib import Path

import pytest
from ansible_collections.npuops.ascend.plugins.module_utils._store.units import is_defined_elsewhere
from ansible_collections.npuops.ascend.plugins.module_utils._system.python import lasting_path
from ansible_collections.npuops.ascend.plugins.module_utils._system.replacement import replacing
from ansible_collections.npuops.ascend.plugins.module_utils._verify.engine_log import EngineLog

from .support import refusal

KEY = "sk-12345678"


def kept_files(machine):
    return [each.read_text() for each in Path(machine.store.home, "damaged").iterdir()]


def damage(machine, text, names=("record.json", "record.copy.json")):
    for name in names:
        Path(machine.instance.path("proven", name)).write_text(text)


@pytest.mark.parametrize("text", ['{"format": 1, "id', "{}", "[]", '{"format": 1}', "\0" * 9])
def test_a_damaged_record_is_named_keeps_its_claim_and_is_repaired_without_a_restart(controller, served, text):
    damage(served, text, ["record.json"])
    assert "failed" not in controller.deploy(name="other")
    assert "default/proven/record.json. A deploy of default repairs that" in controller.text
    assert served.store.instance("other").proven()["plan"]["devices"] == [1]
    assert controller.deploy()["changed"]
    assert (served.instance.damaged_files(), kept_files(served), len(served.engines)) == ([], [text], 2)


def test_a_running_supervisor_restores_a_record_whose_copy_is_damaged_too(served, clock):
    damage(served, "junk")
    clock.until(served.instance.proven, 30)
    assert (kept_files(served), len(served.running)) == (["junk"], 1)


@pytest.mark.parametrize("way_out", ["deploy", "remove"])
def test_a_service_without_any_record_can_be_deployed_or_removed(controller, served, clock, way_out):
    damage(served, "junk")
    served.reboot()
    clock.sleep(10)
    assert [row["state"] for row in controller.run("status", {"step": "look"})["status"]["instances"]] == ["damaged"]
    result = controller.deploy() if way_out == "deploy" else controller.run("control", {"operation": "remove"})
    assert ("failed" in result, kept_files(served)) == (False, ["junk"])
    assert os.path.exists(served.instance.home) == bool(served.running) == (way_out == "deploy")


@pytest.mark.parametrize("name", ["status", "trial", "outcome"])
def test_damaged_state_counts_as_absent(controller, served, name):
    Path(served.instance.run, f"{name}.json").write_text('{"pi')
    assert "failed" not in controller.deploy(args="--seed 1")


@pytest.mark.parametrize("harm", [lambda path: path.write_text('{"keys": ["sk'), Path.unlink], ids=["cut", "deleted"])
def test_a_damaged_key_file_opens_nothing_and_is_repaired_without_a_restart(controller, atlas, clock, harm):
    controller.deploy(api_key=KEY)
    harm(Path(atlas.instance.path("secrets", "keys.json")))
    clock.sleep(1200)
    assert "keys.json is damaged" in controller.run("status", {"step": "look"})["status"]["instances"][0]["note"]
    assert "has an API key" in controller.deploy()["msg"]
    assert "failed" not in controller.deploy(api_key=KEY)
    assert (atlas.instance.keys(), len(atlas.engines)) == ([KEY], 1)


def test_a_frozen_engine_is_restarted_every_time(controller, atlas, clock):
    controller.deploy(watchdog_timeout=30)
    for starts in range(2, 7):
        atlas.engines[-1].is_ready = False
        clock.until(lambda starts=starts: len(atlas.engines) == starts and atlas.phase == "serving", 90)


@pytest.mark.parametrize(("fault", "said"), [("retry", "vllm_stall_timeout"), ("chatter", "vllm_start_timeout")])
def test_a_start_that_only_talks_is_rolled_back(controller, served, fault, said):
    message = controller.deploy(env={"FAULT": fault}, stall_timeout=20, start_timeout=100)["msg"]
    assert (said in message, "Rolled back" in message) == (True, True)


@pytest.mark.parametrize(
    ("lines", "is_progress"),
    [
        (["Retry 1/100 in 2.5 s (id 3fa9)", "Retry 2/100 in 5.0 s (id c07b)"], False),
        (["12:00:01 port 40001 refused", "12:00:03 port 40002 refused"], False),
        (["a.bin:  40%|####  | 4/10 [00:01<00:02]", "a.bin:  50%|##### | 5/10 [00:02<00:02]"], True),
        (["a.bin:   0%|      | 1/900 [00:01<?]", "a.bin:   0%|      | 2/900 [00:02<?]"], True),
        (["a.bin:  50%|##### | 5/10", "a.bin:   0%|      | 0/10", "a.bin:  40%|####  | 4/10"], False),
        (["shards: 100% Completed | 4/4", "shards:   0% Completed | 0/4", "shards:  25% Completed | 1/4"], True),
        (["shards:  25% Completed | 1/4", "shards:  50% Completed | 2/4"], True),
        (["Loading the tokenizer", "Loading the processor"], True),
    ],
)
def test_progress_is_a_new_message_or_a_bar_that_advances(clock, lines, is_progress):
    log = EngineLog(clock.now)
    for line in lines:
        clock.sleep(1)
        log.add(line)
    assert (log.progressed_at == clock.now()) == is_progress


def test_waiting_for_the_lock_has_a_deadline(served):
    with Path(served.store.run, "lock").open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "lslocks" in str(refusal(served.store.lock().__enter__))


@pytest.mark.parametrize(
    ("state", "path", "is_foreign"),
    [
        ("not-found", "", False),
        ("loaded", "/etc/systemd/system/vllm-c.service", False),
        ("loaded", "/run/systemd/transient/vllm-c.service", True),
        ("loaded", "/usr/local/lib/systemd/system/vllm-c.service", True),
        ("masked", "/etc/systemd/system/vllm-c.service", True),
    ],
)
def test_a_unit_from_anywhere_else_is_foreign(state, path, is_foreign):
    shown = f"LoadState={state}\nFragmentPath={path}\n"
    assert is_defined_elsewhere(shown, "/etc/systemd/system/vllm-c.service") == is_foreign


def test_a_unit_names_python3_only_if_that_is_the_same_python(tmp_path):
    for name in ("python3.6", "python3.13"):
        (tmp_path / name).touch()
    (tmp_path / "python3").symlink_to("python3.13")
    found = [lasting_path(str(tmp_path / name)) for name in ("python3.13", "python3.6")]
    assert found == [str(tmp_path / "python3"), str(tmp_path / "python3.6")]


def test_an_interrupted_replacement_keeps_the_last_good_file(tmp_path):
    path = tmp_path / "nginx.conf"
    path.write_text("unproven")
    (tmp_path / "nginx.conf.old").write_text("good")
    with replacing({str(path): (b"bad", 0o600)}) as replacement:
        replacement.apply()
        replacement.undo()
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"nginx.conf": "good"}
