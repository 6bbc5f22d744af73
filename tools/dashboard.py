"""Build the Grafana dashboard, with its makers' SDK. `make docs` writes it into the role vllm_monitoring."""

from __future__ import annotations

from grafana_foundation_sdk.builders import common, dashboard, prometheus, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import DataSourceRef, VariableOption, VariableRefresh

PATH = "roles/vllm_monitoring/files/dashboard.json"
_SOURCE = DataSourceRef(type_val="prometheus", uid="$source")
_ENGINES = 'host=~"$host", service=~"$service"'
_BY_INSTANCE, _INSTANCE = "host, service, instance_id", "{{host}} {{instance_id}}"


def _rate(metric: str, by: str) -> str:
    return f"sum by ({by}) (rate(vllm:{metric}{{{_ENGINES}}}[$__rate_interval]))"


def _of_each(expression: str) -> dict[str, str]:
    """Return a query for each service as a whole, and one for each of its instances."""
    return {"{{service}}, all": expression.replace("BY", "service"), _INSTANCE: expression.replace("BY", _BY_INSTANCE)}


def _latency(metric: str) -> dict[str, str]:
    return _of_each(f"histogram_quantile(0.95, {_rate(f'{metric}_seconds_bucket', 'le, BY')})")


def _gauge(function: str, metric: str) -> dict[str, str]:
    return _of_each(f"{function} by (BY) (vllm:{metric}{{{_ENGINES}}})")


def _cards(ours: str, huaweis: str) -> dict[str, str]:
    """Use Huawei's npu-exporter where no host has the collection's own."""
    theirs = f'label_replace({huaweis}, "card", "$1", "id", "(.*)")'
    return {"{{host}} card {{card}} {{service}}": f"{ours} or ({theirs} unless on () npu_smi_up)"}


def _gateway(metric: str, by: str, only: str = "") -> str:
    return f"sum by ({by}) (rate(npuops_gateway_{metric}_total{{{only}}}[$__rate_interval]))"


_HOST = '{host=~"$host"}'
# For each row its panels, each with a unit and its queries by their legends.
ROWS: dict[str, dict[str, tuple[str, dict[str, str]]]] = {
    "Latency, at the 95th percentile": {
        "Time to the first token": ("s", _latency("time_to_first_token")),
        "Time for each further token": ("s", _latency("inter_token_latency")),
        "Whole request": ("s", _latency("e2e_request_latency")),
    },
    "Throughput": {
        "Generated tokens": ("cps", _of_each(_rate("generation_tokens_total", "BY"))),
        "Prompt tokens": ("cps", _of_each(_rate("prompt_tokens_total", "BY"))),
        "Finished requests": ("reqps", _of_each(_rate("request_success_total", "BY"))),
    },
    "Queue": {
        "Running requests": ("short", _gauge("sum", "num_requests_running")),
        "Waiting requests": ("short", _gauge("sum", "num_requests_waiting")),
        "Time in the queue, at the 95th percentile": ("s", _latency("request_queue_time")),
    },
    "Cache": {
        "KV cache in use": ("percentunit", _gauge("avg", "kv_cache_usage_perc")),
        "Prefix cache hits": (
            "percentunit",
            _of_each(f"{_rate('prefix_cache_hits_total', 'BY')} / {_rate('prefix_cache_queries_total', 'BY')}"),
        ),
        "Preemptions": ("cps", _of_each(_rate("num_preemptions_total", "BY"))),
    },
    "Cards": {
        "Utilization": ("percentunit", _cards(f"npu_utilization_ratio{_HOST}", "npu_chip_info_utilization / 100")),
        "Memory in use": (
            "bytes",
            _cards(
                f"npu_memory_used_bytes{_HOST}", "(npu_chip_info_hbm_used_memory or npu_chip_info_used_memory) * 2^20"
            ),
        ),
        "Temperature": ("celsius", _cards(f"npu_temperature_celsius{_HOST}", "npu_chip_info_temperature")),
    },
    "The gateway's clients": {
        "Requests": ("reqps", {"{{client}} {{model}}": _gateway("requests", "client, model")}),
        "Refusals and errors": (
            "reqps",
            {"{{client}} {{status}}": _gateway("requests", "client, status", 'status=~"[45].."')},
        ),
        "Mean time of a request": (
            "s",
            {"{{client}}": f"{_gateway('request_seconds', 'client')} / {_gateway('requests', 'client')}"},
        ),
    },
}


def _choice(label: str) -> dashboard.QueryVariable:
    everything = VariableOption(selected=True, text="All", value="$__all")
    variable = dashboard.QueryVariable(label).datasource(_SOURCE).query(f'label_values(up{{job="vllm"}}, {label})')
    return (
        variable.multi(True)
        .include_all(True)
        .all_value(".*")
        .current(everything)
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
    )


def text() -> str:
    board = dashboard.Dashboard("vLLM on Ascend").uid("npuops-ascend").tags(["vllm", "ascend"]).refresh("30s")
    board.time("now-1h", "now").with_variable(dashboard.DatasourceVariable("source").type("prometheus"))
    board.with_variable(_choice("host")).with_variable(_choice("service"))
    for row, panels in ROWS.items():
        board.with_row(dashboard.Row(row))
        for title, (unit, queries) in panels.items():
            panel = timeseries.Panel().title(title).datasource(_SOURCE).unit(unit).min(0).span(8).height(8)
            panel.legend(common.VizLegendOptions().show_legend(True))
            for name, (legend, expression) in zip("AB", queries.items(), strict=False):
                panel.with_target(prometheus.Dataquery().ref_id(name).expr(expression).legend_format(legend))
            board.with_panel(panel)
    return JSONEncoder(sort_keys=True, indent=1).encode(board.build()) + "\n"
