"""The playbooks that work on deployed services."""

import json
from pathlib import Path

import pytest


def control(controller, operation, **variables):
    return controller.run("control", {"operation": operation}, **variables)


def test_stop_start_and_remove_each_change_something_once(controller, served):
    for operation, running in (("stop", 0), ("start", 1), ("remove", 0)):
        assert [control(controller, operation) for _twice in range(2)] == [{"changed": True}, {"changed": False}]
        assert len(served.running) == running
    assert served.store.instances() == []


def test_a_rollback_needs_an_earlier_release(controller, served):
    first = served.instance.proven()["id"]
    assert "no earlier release" in control(controller, "rollback")["msg"]
    controller.deploy(context=4096)
    control(controller, "rollback")
    assert served.running[0].record["id"] == served.instance.proven()["id"] == first


@pytest.mark.parametrize(
    ("variables", "said"), [({"name": "defualt"}, "Set vllm_name to default"), ({"nmae": "x"}, "Nothing was changed")]
)
def test_a_misspelt_name_stops_nothing(controller, served, variables, said):
    assert said in control(controller, "stop", **variables)["msg"]
    assert served.running


def test_the_status_table_has_each_card_and_its_service(controller, served):
    served.hardware.occupy(3)
    controller.status()
    rows = [line.split() for line in controller.output[-1].splitlines()]
    assert rows[1][6:10] == ["default", "healthy", "Qwen3-8B", "http://127.0.0.1:8000"]
    assert (rows[2][-1], rows[4][-3:]) == ("free", ["no", "process", "listed"])


def test_the_logs_are_printed(controller, served):
    Path(served.instance.log_file).write_text("one\ntwo\n")
    controller.run("logs", logs_lines=1, logs_follow=2)
    assert controller.output[-1] == "atlas1 default | two"


def test_the_doctor_reports_each_fault_and_no_secret(controller, atlas):
    controller.deploy(api_key="sk-12345678")
    Path(atlas.instance.log_file).write_text("the key is sk-12345678\n")
    atlas.hardware.board["chips"][5]["health"] = "Critical"
    result = controller.run("doctor", {"ansible_version": "2.19"}, api_key="sk-12345678")
    assert [each["detail"] for each in result["findings"] if each["result"] == "FAIL"] == ["card 5 reports Critical"]
    report = Path(result["report"]).read_text()
    assert ("the key is" in report, "sk-12345678" in report, "secret_digests" in report) == (True, False, False)


def test_a_batch_answers_each_line_and_frees_its_cards(controller, atlas, tmp_path):
    (tmp_path / "in.txt").write_text("one\ntwo\n")
    asked = {"batch_input": str(tmp_path / "in.txt")}
    assert not controller.run("batch", **asked)["done"]
    output = controller.run("batch", {"plan": controller.plan("batch", **asked)["plan"]}, **asked)["output"]
    results = [json.loads(line) for line in Path(output).read_text().splitlines()]
    assert [(each["custom_id"], each["text"]) for each in results] == [("line-1", "Paris"), ("line-2", "Paris")]
    assert (atlas.running, atlas.store.claims()) == ([], {})


def test_a_shell_holds_its_card_until_it_is_removed(controller, atlas):
    def shell(**variables):
        return controller.run("shell", {"order": controller.plan("shell", **variables)["plan"]["shell"]}, **variables)

    assert [shell()["changed"], shell()["changed"], shell(state="stopped")["changed"]] == [True, False, True]
    assert "stopped shell npu-shell" in controller.module("npu_card_free", devices=0, required=True)["msg"]
    shell(state="absent")
    assert controller.module("npu_card_free", count=1)["selected"] == [0]


def test_a_benchmark_writes_its_page(controller, served, tmp_path):
    figures = dict.fromkeys(
        ("output_throughput", "median_ttft_ms", "p99_ttft_ms", "median_tpot_ms", "p99_tpot_ms"), 12.5
    )
    line = "result: " + json.dumps({"completed": 8, "num_prompts": 8, **figures})
    controller.canned["_job"] = lambda **_options: {"done": True, "ok": True, "lines": [line, line]}
    controller.run("bench", bench_concurrency="1,4")
    assert (tmp_path / "reports/bench/index.html").read_text().count("<circle") == 4
    assert "runs without the profiler" in controller.run("bench", profile=True)["msg"]
