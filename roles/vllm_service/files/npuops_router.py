"""Start vllm-router's core. Managed by npuops.ascend.

Its own command would need five more packages, for a debugging mode.
"""

import argparse
import importlib
import json
import os
from pathlib import Path


def main() -> None:
    keys = json.loads(Path(os.environ["NPUOPS_KEYS_FILE"]).read_text(encoding="utf-8"))["keys"]
    os.environ.update(OPENAI_API_KEY=(keys or ["none"])[0], no_proxy="*", NO_PROXY="*")
    arguments = importlib.import_module("vllm_router.router_args").RouterArgs
    parser = argparse.ArgumentParser()
    arguments.add_cli_args(parser)
    router = importlib.import_module("vllm_router.router").Router
    router.from_args(arguments.from_cli_args(parser.parse_args())).start()


if __name__ == "__main__":
    main()
