"""A `vllm` that starts in a fraction of a second. LAB_FAULT tells it to fail.

With LAB_REAL_VLLM set, it only takes the simulated NPUs and then becomes the real vLLM in that folder.
"""

from __future__ import annotations

import argparse
import os
import signal
import sys
import threading
import time

from . import arguments, hardware, loading, nodes, transfer
from .server import Api


def main() -> int:
    try:
        return _become_real(os.environ["LAB_REAL_VLLM"]) if "LAB_REAL_VLLM" in os.environ else _serve()
    except hardware.Refused as refusal:
        _report(refusal)
        return 1


def _report(refusal: hardware.Refused) -> None:
    for line in ("EngineCore failed to start.", "Traceback (most recent call last):", str(refusal)):
        loading.log(line, "ERROR")
    if os.path.isdir("/root/ascend/log"):
        with open(f"/root/ascend/log/plog-{time.time_ns()}.log", "w", encoding="utf-8") as plog:
            print(f"[ERROR] RUNTIME {refusal}", file=plog)


def _become_real(packages: str) -> int:
    import contextlib
    import shutil  # here, since it would slow every start of the stand-in

    held = hardware.take(hardware.visible_chips(hardware.board(), 1), 0.9) if sys.argv[1] == "serve" else []
    for each in held:
        os.set_inheritable(each.fileno(), True)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), packages]))
    with contextlib.suppress(OSError):
        cache = os.environ.get("VLLM_CACHE_ROOT") or os.path.expanduser("~/.cache/vllm")
        shutil.copytree(f"{packages}/warm-cache/modelinfos", f"{cache}/modelinfos")
    os.execv(sys.executable, [sys.executable, "-m", "vllm.entrypoints.cli.main", *sys.argv[1:]])


def _serve() -> int:
    args = arguments.parse(sys.argv[1:])
    fault = os.environ.get("LAB_FAULT", "")
    print("INFO [__init__.py:1] Platform plugin ascend is activated", flush=True)
    print("WARNING [interface.py:1] Failed to import from vllm._C: ModuleNotFoundError('vllm._C')", flush=True)
    print(f"INFO [utils.py:1] environment: HF_TOKEN is {os.environ.get('HF_TOKEN')}", flush=True)
    api = Api(args, fault)
    if not args.headless:
        api.server_bind()
    ready, tell_ready = os.pipe()
    core = os.fork()
    if not core:
        api.socket.close()
        _engine_core(args, fault, tell_ready)
    os.close(tell_ready)
    signal.signal(
        signal.SIGTERM, signal.SIG_IGN if fault == "ignore_term" else lambda *_: os.kill(core, signal.SIGKILL)
    )
    if not os.read(ready, 1):
        print("(APIServer pid=1) RuntimeError: Engine core initialization failed. See root cause above.", flush=True)
        print(f"(APIServer pid=1) exiting at {time.time()}", flush=True)
        return 1
    if not args.headless:
        api.server_activate()
        threading.Thread(target=api.serve_forever, daemon=True).start()
    print("(APIServer pid=1) INFO:     Application startup complete.", flush=True)
    print(f"(APIServer pid=1) ready at {time.time()}", flush=True)
    os.waitpid(core, 0)
    print("(APIServer pid=1) ERROR Engine core proc EngineCore died unexpectedly, shutting down client.", flush=True)
    return 0  # as the real one does


def _engine_core(args: argparse.Namespace, fault: str, tell_ready: int) -> None:
    try:
        board = hardware.board()
        replicas = args.data_parallel_size_local or (args.data_parallel_size if args.data_parallel_rank is None else 1)
        ranks = args.tensor_parallel_size * args.pipeline_parallel_size * replicas // args.nnodes
        chips = hardware.visible_chips(board, ranks)
        _held = hardware.take(chips, args.gpu_memory_utilization), transfer.listen(args)
        loading.load(args, board["layout"], chips[0], fault)
        _peers = nodes.join(args)
        os.write(tell_ready, b"!")
        while True:
            signal.pause()
    except hardware.Refused as refusal:
        _report(refusal)
        os._exit(1)
