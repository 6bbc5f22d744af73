"""Run `vllm bench serve` with these arguments, and print its figures on one line. Managed by npuops.ascend.

It runs beside the engine and reads the key there, so that the key is on no command line.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FIGURES = "completed num_prompts output_throughput median_ttft_ms p99_ttft_ms median_tpot_ms p99_tpot_ms"


def main() -> None:
    keys = json.loads(Path(os.environ["NPUOPS_KEYS_FILE"]).read_text(encoding="utf-8"))["keys"]
    environment = {**os.environ, "OPENAI_API_KEY": (keys or ["none"])[0], "no_proxy": "*"}
    with tempfile.TemporaryDirectory() as folder:
        command = ["vllm", "bench", "serve", *sys.argv[1:], "--disable-tqdm"]
        command += ["--save-result", "--result-dir", folder, "--result-filename", "result.json"]
        done = subprocess.run(
            command, env=environment, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
        )
        result = {} if done.returncode else json.loads(Path(folder, "result.json").read_text(encoding="utf-8"))
    if not result.get("completed"):
        sys.exit("\n".join(done.stdout.decode(errors="replace").splitlines()[-40:]))
    print("result:", json.dumps({name: result.get(name) for name in FIGURES.split()}))


if __name__ == "__main__":
    main()
