"""Run a host's exporter, and enter the host in the Prometheus configuration on the controller."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import yaml

from ....module_utils._contract.errors import AscendError
from ....module_utils._store.units import OWNERSHIP_MARK
from ....module_utils._system.files import list_directory, read_json
from ..._output import reports, views
from ..._plan.templates import role_file
from ..._settings.settings import Settings
from ..common import deployed, reading
from ..common.workflow import Result, Workflow, encode_json
from . import prometheus

if TYPE_CHECKING:
    from ....module_utils._contract.json_types import JsonObject

_GRAFANA = {
    "provisioning/dashboards/npuops/vllm.json": "dashboard.json",
    "provisioning/dashboards/npuops.yml": "grafana_dashboards.yml",
    "provisioning/datasources/npuops.yml": "grafana_datasources.yml",
}


class Monitor(Workflow):
    def run(self) -> Result:
        settings = deployed.whole_inventory(self)
        if settings.supervisor != "systemd":
            raise AscendError("The exporter needs root and systemd. Unset vllm_supervisor.", "bad_input")
        if settings.monitoring_state == "absent":
            removed = self.call("_daemon", name="exporter", order=encode_json({}))["changed"]
            return {"changed": self._enter(settings, []).changed or removed}
        records = deployed.with_api(reading.read_host(self, settings, with_engines=False))
        listed = {key: each for key, each in records.items() if each["service"] in settings.inventory_names}
        jobs = prometheus.jobs(settings, self.host, self.address(), listed, self._keys_folder)
        found = self.call("_daemon", name="exporter", files=[settings.npu_smi] if settings.npu_smi else [])["found"]
        order = prometheus.order(settings, found)
        done = self.call("_daemon", name="exporter", order=encode_json(order))
        if done["faults"]:
            raise AscendError(f"{done['faults'][0]} See `journalctl -u npuops-exporter`.", "unproven")
        folder = self._enter(settings, jobs)
        self.say(f"{self.host}: its cards and {len(jobs) - 1} of its instances are in {folder.path('prometheus.yml')}")
        return {
            "changed": done["changed"] or folder.changed,
            "diff": views.daemon_diff(found, order) if self.task.diff_mode else [],
        }

    @property
    def _keys_folder(self) -> str:
        return f"keys/{reports.file_name(self.host)}"

    def _enter(self, settings: Settings, jobs: list[JsonObject]) -> reports.Folder:
        """Write the host's jobs to the configuration.

        Each host has its own file, so that --limit drops no other host.
        """
        keyed = [job["static_configs"][0]["labels"]["service"] for job in jobs if "bearer_token_file" in job]
        with reports.locked(settings.report_dir, "prometheus", check_mode=self.check_mode) as folder:
            for name in {*keyed, *list_directory(folder.path(self._keys_folder))}:
                folder.write(
                    f"{self._keys_folder}/{name}", settings.service(name).api_key[0] if name in keyed else None, 0o600
                )
            folder.write(f"hosts/{reports.file_name(self.host)}.json", json.dumps({"jobs": jobs}) if jobs else None)
            entries = (read_json(folder.path("hosts", name)) for name in list_directory(folder.path("hosts")))
            everyones = [job for entry in entries for job in entry["jobs"]]
            config = {"global": {"scrape_interval": "15s"}, "rule_files": ["rules.yml"], "scrape_configs": everyones}
            folder.write(
                "prometheus.yml", f"# {OWNERSHIP_MARK}.\n{yaml.safe_dump(config, sort_keys=False, allow_unicode=True)}"
            )
            folder.write("rules.yml", role_file("vllm_monitoring", "rules.yml"))
        with reports.locked(settings.report_dir, "grafana", check_mode=self.check_mode) as grafana:
            for name, source in _GRAFANA.items():
                grafana.write(name, role_file("vllm_monitoring", source))
        folder.changed |= grafana.changed
        return folder
