# Copyright (c) The npuops.ascend developers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run a host's exporter, and enter the host in the Prometheus configuration on the controller."""

from __future__ import annotations

import ipaddress
import json
from typing import Any

import yaml

from ..module_utils._errors import AscendError
from ..module_utils._files import list_directory, read_json
from ..module_utils._proof.client import url_for
from ..module_utils._service.units import OWNERSHIP_MARK
from ..plugin_utils import _archive, _deployed, _reports, _views
from ..plugin_utils._action import Action, encode
from ..plugin_utils._planner.rendering import render, role_file
from ..plugin_utils._planner.settings import Settings


class ActionModule(Action):
    def act(self) -> dict[str, Any]:
        settings = self.settings()
        if settings.supervisor != "systemd":
            raise AscendError(
                "The exporter needs root and systemd, and sees only their services. Unset vllm_supervisor.", "bad_input"
            )
        is_wanted = settings.metrics_state == "started"
        records = _deployed.records(self) if is_wanted else {}
        done = self.call(
            "_daemon", name="exporter", order=encode(json.dumps(self._order(settings) if is_wanted else {}).encode())
        )
        if done["faults"]:
            raise AscendError(f"{done['faults'][0]} See `journalctl -u npuops-exporter`.", "unproven")
        with _reports.locked(settings, "prometheus", self._task.check_mode) as folder:
            self._enter(folder, self._jobs(settings, records) if is_wanted else [], settings)
        if is_wanted:
            self.say(
                f"{self.host}: its cards and {len(records)} of its services are in {folder.path('prometheus.yml')}"
            )
        return {"changed": done["changed"] or folder.changed}

    def _order(self, settings: Settings) -> dict[str, Any]:
        found = self.call("_daemon", name="exporter")["found"]
        command = [
            found["python"],
            "-I",
            f"{found['folder']}/exporter.pyz",
            "exporter",
            settings.metrics_listen,
            str(settings.metrics_port),
        ]
        command += [settings.npu_smi] if settings.npu_smi else []
        return {
            "unit": render("vllm_monitoring", "exporter.service", mark=OWNERSHIP_MARK, command=command),
            "file": {"name": "exporter.pyz", "content": encode(_archive.supervisor())},
            "links": {},
            "validate": None,
            "state": {"format": 1, "port": settings.metrics_port},
            "port_variable": "vllm_metrics_port",
            "url": url_for(settings.metrics_listen, settings.metrics_port),
            "probes": [{"what": "The exporter", "path": "/metrics", "body": None, "key": None}],
        }

    def _key_file(self, service: str) -> str:
        return f"keys/{_reports.file_name(self.host)}/{service}"

    def _jobs(self, settings: Settings, records: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
        """A job for each service, since a key belongs to a job. The label `job` is the same for all."""

        def job(name: str, url: str, path: str, **labels: str) -> dict[str, Any]:
            targets = {"targets": [url.partition("://")[2]], "labels": {"host": self.host, **labels}}
            return {"job_name": f"{name}@{self.host}", "metrics_path": path, "static_configs": [targets]}

        exporter = url_for(_views.reached_at(settings.metrics_listen, self.address()), settings.metrics_port)
        jobs = [job("npu", exporter, "/metrics", job="npu")]
        for name, record in records.items():
            is_hidden = ipaddress.ip_address(record["listen"]).is_loopback
            url, path = (
                (exporter, f"/services/{name}/metrics") if is_hidden else (_deployed.url_of(self, record), "/metrics")
            )
            jobs.append(job(f"vllm-{name}", url, path, job="vllm", service=name))
            if record["guarded"] and not settings.service(name).api_key:
                raise AscendError(
                    f"The service {name} has a key, which Prometheus needs. Set vllm_api_key.", "bad_input"
                )
            if settings.service(name).api_key:
                jobs[-1]["authorization"] = {"credentials_file": self._key_file(name)}
        return jobs

    def _enter(self, folder: _reports.Folder, jobs: list[dict[str, Any]], settings: Settings) -> None:
        """Each host has a file of its own, so that a run with --limit drops no other host."""
        keys = {self._key_file(each.name): each.api_key[0] for each in settings.services if each.api_key}
        needed = {job["authorization"]["credentials_file"] for job in jobs if "authorization" in job}
        for name in needed | set(map(self._key_file, list_directory(folder.path(self._key_file(""))))):
            folder.write(name, keys[name] if name in needed else None, 0o600)
        folder.write(f"hosts/{_reports.file_name(self.host)}.json", json.dumps({"jobs": jobs}) if jobs else None)
        everyones = [
            job
            for name in list_directory(folder.path("hosts"))
            for job in read_json(folder.path("hosts", name))["jobs"]
        ]
        config = {"global": {"scrape_interval": "15s"}, "rule_files": ["rules.yml"], "scrape_configs": everyones}
        folder.write(
            "prometheus.yml", f"# {OWNERSHIP_MARK}.\n{yaml.safe_dump(config, sort_keys=False, allow_unicode=True)}"
        )
        folder.write("rules.yml", role_file("vllm_monitoring", "rules.yml"))
