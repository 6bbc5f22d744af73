"""The simulated boards. Written from the hardware's documentation, apart from the collection's own tables."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

DRIVER = "/usr/local/Ascend/driver"
DRIVER_VERSION = "25.2.0"
_CARD_NODES = ("davinci_manager", "devmm_svm", "hisi_hdc")
_CARD_FILES = ("/usr/local/dcmi/libdcmi.so", f"{DRIVER}/version.info")
_MODULE_FILES = (
    *("/etc/sys_version.conf", "/etc/ld.so.conf.d/mind_so.conf", "/etc/hdcBasic.cfg", "/etc/slog.conf"),
    *("/var/dmp_daemon", "/var/slogd"),
    *(f"/usr/lib64/{name}" for name in ("libmmpa.so", "libcrypto.so.1.1", "libstackcore.so", "libtensorflow.so")),
)
_MODULE_FILES_BY_OS = {
    "ubuntu": ("/usr/lib/aarch64-linux-gnu/libyaml-0.so.2",),
    "openeuler": ("/usr/lib64/libyaml-0.so.2.0.9", "/usr/lib64/libsemanage.so.2"),
}


@dataclass(frozen=True)
class Board:
    form: str
    layout: str
    soc: str
    tag_suffix: str
    chip_name: str
    npu_ids: tuple[int, ...]
    chips_per_npu: int
    total_mb: int
    idle_mb: int
    nodes: tuple[str, ...] = _CARD_NODES
    files: tuple[str, ...] = _CARD_FILES
    npu_smi: str = "/usr/local/bin/npu-smi"

    @property
    def is_module(self) -> bool:
        return self.form == "200i-pro"

    def chips(self) -> list[dict[str, Any]]:
        chips: list[dict[str, Any]] = []
        for slot, npu in enumerate(self.npu_ids):
            for chip in range(self.chips_per_npu):
                bus = 0x11 + 8 * slot + (2 * chip if self.layout == "a3" else 0)
                chips.append(
                    {
                        "npu": npu,
                        "chip": chip,
                        "index": len(chips),
                        "node": len(chips),
                        "name": self.chip_name,
                        "bus": "NA" if self.is_module else f"0000:{bus:02X}:00.0",
                        "health": "OK",
                        "total": self.total_mb,
                        "idle": self.idle_mb,
                        "used": self.idle_mb,
                    }
                )
        return chips

    def description(self, system: str = "ubuntu") -> dict[str, Any]:
        needed = [*(f"/dev/{node}" for node in self.nodes), *self.files, self.npu_smi]
        if self.is_module:
            needed += ["/usr/lib64/libyaml-0.so.2", *_MODULE_FILES_BY_OS[system][1:]]
        return {
            "form": self.form,
            "layout": self.layout,
            "soc": self.soc,
            "version": DRIVER_VERSION,
            "nodes": self.nodes,
            "chips": self.chips(),
            "needed_in_container": needed,
            "release_seconds": 0.3,
            "lists_the_dead": False,
            "error": None,
            "links": {},
        }

    def host_files(self, system: str) -> dict[str, str]:
        libraries = (f"{DRIVER}/lib64/common/libc_sec.so", f"{DRIVER}/lib64/driver/libdrvdsmi_host.so")
        paths = [*self.files, *libraries, *(_MODULE_FILES_BY_OS[system] if self.is_module else [])]
        files = dict.fromkeys(paths, "# simulated\n")
        files[f"{DRIVER}/version.info"] = f"Version={DRIVER_VERSION}\nascendhal_version=7.35.23\n"
        files["/etc/ascend_install.info"] = "UserName=HwHiAiUser\nDriver_Install_Path_Param=/usr/local/Ascend\n"
        files["/etc/hccn.conf"] = "address_0=192.0.2.100\n"
        files["/etc/lab/board.json"] = json.dumps(self.description(system))
        if self.is_module:
            files["/var/slogd"] = "#!/bin/sh\ntouch /tmp/slogd.started\n"
        if system == "openeuler":
            files["/usr/lib/os-release"] = 'ID="openEuler"\nPRETTY_NAME="openEuler 24.03 (simulated on Debian)"\n'
        return files


_EIGHT = tuple(range(8))
BOARDS = {
    board.form: board
    for board in (
        Board("a2", "a2", "ascend910b1", "", "910B3", _EIGHT, 1, 65536, 3390),
        Board("a3", "a3", "ascend910_9391", "-a3", "Ascend910", _EIGHT, 2, 65536, 3110),
        Board("300i-duo", "310p", "ascend310p1", "-310p", "310P3", (0, 96, 32768, 32896), 2, 44278, 1500),
        Board(
            *("200i-pro", "310p", "ascend310p1", "-310p", "310P1", (0,), 1, 46080, 2900),
            nodes=("davinci_manager", "ascend_manager", "user_config"),
            files=_MODULE_FILES,
            npu_smi="/usr/local/sbin/npu-smi",
        ),
        Board(
            *("950", "950", "ascend950dt_9582", "-a5", "Ascend950PR", _EIGHT, 1, 131072, 5400),
            nodes=("davinci_manager", "hisi_hdc", "ummu", "uburma"),
        ),
    )
}
