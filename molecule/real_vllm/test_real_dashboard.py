"""Each query of the dashboard, on real Prometheus with real vLLM behind the gateway."""

import json

import yaml

from tests.lab.hosts import eventually
from tests.lab.playbooks import Playbooks

KEY = "sk-lab-0123456789abcdef"
VARIABLES = {"$host": ".*", "$service": ".*", "$__rate_interval": "1m"}


def test_every_panel_has_data(fleet, play, tmp_path):
    host, inventory = fleet["atlas1"], yaml.safe_load(play.inventory.read_text())
    inventory["vllm_gateway"] = {"hosts": {"atlas1": None}}
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump(inventory))
    with_gateway = Playbooks(tmp_path / "hosts.yml", is_warm=True)
    for playbook in ("gateway", "monitoring"):
        with_gateway.ok(playbook, report_dir=str(tmp_path))
    host.start_prometheus(tmp_path)
    panels = json.loads(next(tmp_path.rglob("vllm.json")).read_text())["panels"]
    empty = {target["expr"] for panel in panels for target in panel.get("targets", [])}
    assert len(empty) == 30

    def has_data(query):
        for name, value in VARIABLES.items():
            query = query.replace(name, value)
        return any(value == value for value in host.query(query, "service").values())  # NaN is no data

    def all_have_data():
        assert (host.answers(8080, KEY), host.answers(8080, "sk-wrong")) == (True, False)
        empty.difference_update([each for each in empty if has_data(each)])
        return not empty

    try:
        eventually(all_have_data, 60, "data for each query")
    finally:
        print(*empty, sep="\n")
        host.run("systemctl stop job-prometheus")
        with_gateway.ok("monitoring", monitoring_state="absent", report_dir=str(tmp_path))
