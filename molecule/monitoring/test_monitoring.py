import json
from pathlib import Path

import pytest

from tests.lab.hosts import eventually


@pytest.fixture(scope="module")
def watched(fleet, play, tmp_path_factory):
    host, reports = fleet["atlas1"], tmp_path_factory.mktemp("reports")
    assert "sk-open" not in play.ok("monitoring", "-vvv", report_dir=str(reports)).output
    assert play.ok("monitoring", report_dir=str(reports)).changed == 0
    assert {path.stat().st_mode & 0o777 for path in reports.glob("prometheus/keys/*/*")} == {0o600}
    host.start_prometheus(reports)
    host.write({"/srv/prometheus/cases.yml": Path(__file__).with_name("alert_cases.yml").read_text()})
    return host


def test_promtool_accepts_the_configuration_the_metrics_and_the_alerts(watched):
    watched.run("cd /srv/prometheus; promtool check config prometheus.yml; promtool test rules cases.yml")
    watched.run("curl -sf localhost:9840/metrics | promtool check metrics")


def test_the_dashboard_shows_the_cards_of_huaweis_exporter_too(watched):
    board = json.loads(watched.run("cat $(find /srv -name vllm.json)"))
    queries = {each["title"]: each["targets"][0]["expr"] for each in board["panels"] if each.get("targets")}
    theirs = {
        "Utilization": ("utilization", 50, 0.5),
        "Memory in use": ("hbm_used_memory", 2, 2 * 2**20),
        "Temperature": ("temperature", 41, 41),
    }
    series = [{"series": f'npu_chip_info_{name}{{id="3"}}', "values": str(given)} for name, given, _ in theirs.values()]
    cases = [
        {
            "expr": f"sum by (card) ({queries[title].replace('$host', '.*')})",
            "exp_samples": [{"labels": '{card="3"}', "value": shown}],
        }
        for title, (_, _, shown) in theirs.items()
    ]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": cases}
    watched.write({"/srv/cards.json": json.dumps({"tests": [test]})})
    watched.run("promtool test rules /srv/cards.json")


def test_prometheus_scrapes_every_service_and_card(watched):
    eventually(lambda: watched.query("up", "service") == {"open": 1, "local": 1, None: 1}, 40, "all targets up")
    assert set(watched.query('vllm:generation_tokens_total{job="vllm"}', "service")) == {"open", "local"}
    assert watched.query("npu_temperature_celsius", "card") == dict.fromkeys("01234567", 41)
    assert watched.query("npu_utilization_ratio", "card") == dict.fromkeys("01234567", 0)
    assert set(watched.query("npu_memory_used_bytes / npu_memory_total_bytes > 0.5", "service")) == {"open", "local"}
    assert watched.http("/services/local/metrics", port=9840)[0] == 401


def test_a_sick_card_shows_and_the_exporter_can_be_removed(watched, play, tmp_path):
    with watched.editing_board() as board:
        board["chips"][5]["health"] = "Alarm"
    eventually(lambda: watched.query("npu_healthy == 0", "card") == {"5": 0}, what="the bad health")
    play.ok("monitoring", monitoring_state="absent", report_dir=str(tmp_path))
    assert not watched.succeeds("curl -s localhost:9840 || ls /var/lib/npuops/exporter")
