"""The simulated npu-smi. It prints `info` in each family's layout, and fails as the real one does."""

from __future__ import annotations

import json
import os
import socket
import sys
import time

TYPE_CHECKING = False  # importing typing would double the start-up time
if TYPE_CHECKING:
    from typing import Any

LIBRARIES = "/usr/local/Ascend/driver/lib64"


def fail(code: int) -> int:
    print("DrvMngGetConsoleLogLevel failed. (ret=4)")
    said = "model initialized failed, because the device is used" if code == -8020 else "module initialize failed"
    print(f"dcmi {said}. ret is {code}")
    return code % 256


def row(*cells: tuple[object, int]) -> str:
    return "".join(f"| {text!s:<{width}}" for text, width in cells) + "|"


def chip_rows(layout: str, chip: dict[str, Any]) -> list[str]:
    power = "NA" if layout == "310p" else "-" if chip["chip"] else "91.4"
    readings = f"{power:<12}{41:<18}0    / 0"
    usage = f"{chip['used']:<5}/ {chip['total']}"
    load = f"{0:<12}{usage}" if layout == "310p" else f"{0:<12}{'0    / 0':<18}{usage}"
    if layout == "950":
        upper, lower = [(chip["npu"], 7), (chip["name"], 17)], [("", 7), ("", 17)]
    else:
        upper = [(f"{chip['npu']:<8}{chip['name']}", 26)]
        lower = [(f"{chip['chip']:<8}{'' if layout == 'a2' else chip['index']}", 26)]
    return [row(*upper, (chip["health"], 14), (readings, 51)), row(*lower, (chip["bus"], 14), (load, 51))]


def table(board: dict[str, Any]) -> str:
    layout, version = board["layout"], board["version"]
    thin, thick = "+" + "-" * 96 + "+", "+" + "=" * 27 + "+" + "=" * 15 + "+" + "=" * 52 + "+"
    second = {"a2": "Chip", "a3": "Chip  Phy-ID", "310p": "Chip    Device"}
    upper = [("NPU ID", 7), ("Name", 17)] if layout == "950" else [("NPU   Name", 26)]
    lower = [("", 7), ("", 17)] if layout == "950" else [(second[layout], 26)]
    memory = "AICore(%)   Memory-Usage(MB)" + ("" if layout == "310p" else "  HBM-Usage(MB)")
    lines = [thin, row((f"npu-smi {version:<24} Version: {version}", 95)), thin]
    lines.append(row(*upper, ("Health", 14), ("Power(W)    Temp(C)           Hugepages-Usage(page)", 51)))
    lines += [row(*lower, ("Bus-Id", 14), (memory, 51)), thick]
    for chip in board["chips"]:
        lines += [*chip_rows(layout, chip), thick]
    owner = "NPU ID" if layout == "950" else "NPU     Chip"
    lines += [thin, row((owner, 26), ("Process id", 14), ("Process name", 25), ("Process memory(MB)", 24)), thick]
    for npu in dict.fromkeys(chip["npu"] for chip in board["chips"]):
        busy = [(chip, each) for chip in board["chips"] if chip["npu"] == npu for each in chip.get("processes", [])]
        for chip, process in busy:
            where = npu if layout == "950" else f"{npu:<8}{chip['chip']}"
            lines.append(row((where, 26), (process["pid"], 14), (process["name"], 25), (process["mb"], 24)))
        lines += [row((f"No running processes found in NPU {npu}", 95))] * (not busy) + [thick]
    return "\n".join(lines)


def main() -> int:
    paths = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    for library in ("libc_sec.so", "libdrvdsmi_host.so"):
        if not any(os.path.exists(os.path.join(path, library)) for path in paths):
            reason = "cannot open shared object file: No such file or directory"
            print(f"npu-smi: error while loading shared libraries: {library}: {reason}", file=sys.stderr)
            return 127
    with socket.socket(socket.AF_UNIX) as driver:
        if not os.path.exists("/dev/davinci_manager") or driver.connect_ex(f"{LIBRARIES}/.driver.sock"):
            return fail(-8005)
        driver.sendall(b"{}\n")
        board = json.loads(driver.makefile().readline())
    if board["error"] == "hang":
        time.sleep(600)
    if board["error"]:
        return fail(board["error"])
    if sys.argv[1:] != ["info"]:
        print("This command is not supported on this device.")
        return 215
    if os.path.exists("/.dockerenv") and not os.path.exists("/etc/lab/board.json"):
        board["chips"] = [chip for chip in board["chips"] if os.path.exists(f"/dev/davinci{chip['node']}")]
    print(table(board))
    return 0


if __name__ == "__main__":
    sys.exit(main())
