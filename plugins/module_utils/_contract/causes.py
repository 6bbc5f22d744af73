"""The causes of errors."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Literal, TypedDict, final

    # fmt: off
    Cause = Literal[
        "absent", "ambiguous", "bad_answer", "bad_input", "batch", "bench", "blocked", "build_failed",
        "bundle_failed", "busy", "cluster_unfit", "corrupt", "dcmi_init_failed", "description_name", "device_in_use",
        "disk", "docker", "docker_denied", "docker_down", "docker_missing", "drift", "error", "failed", "fetch",
        "gone", "http_error", "incomplete_model", "invalid", "lfs_pointer", "links", "missing", "missing_library",
        "missing_shard", "module_failed", "newer_format", "no_config", "no_devices", "no_engine", "no_image",
        "no_model", "no_weights", "nodes_differ", "not_found", "not_yours", "occupied", "os_error", "partial_cluster",
        "port_in_use", "pull_failed", "stale", "start_failed", "systemd", "timeout", "too_large", "truncated",
        "unauthorized", "unconfirmed", "unhealthy", "unknown_device", "unproven", "unreachable", "unreadable",
        "unreadable_output", "unsupported", "wait", "wrong_image", "wrong_model",
    ]
    # fmt: on

    @final
    class Failure(TypedDict):
        """An error that travels as data. The plan decides whether it matters."""

        error: str
        cause: Cause
