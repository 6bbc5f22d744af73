"""ansible-playbook as a fork of a process that has imported Ansible already, which spares each run about a second.

It reads requests from standard input, a line of JSON each, and answers each with the exit status.
"""

from __future__ import annotations

import gc
import json
import os
import signal
import sys
import traceback
from pathlib import Path
from typing import Any, NoReturn

import ansible.executor.module_common
import ansible.executor.task_executor
from ansible.cli.playbook import main as ansible_playbook
from ansible.utils.collection_loader import _collection_finder as finder


def _become_the_run(request: dict[str, Any]) -> NoReturn:
    status = 250
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(os.open(request["output"], os.O_WRONLY | os.O_APPEND), 1)
        os.dup2(1, 2)
        os.environ.update(request["environment"])
        signal.alarm(request["timeout"])
        ansible_playbook(request["command"])
    except SystemExit as ending:
        status = int(ending.code or 0)
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(status)  # Ansible's own clean-up would delete the packed modules, which the next run can use


def _read_ahead() -> None:
    """Ansible compiles a collection's plugins, and parses its own routing table, anew in every run."""
    sources = {path.read_bytes(): str(path.resolve()) for path in Path("plugins").rglob("*.py")}
    compiled = {source: compile(source, name, "exec", dont_inherit=True) for source, name in sources.items() if source}
    finder.compile = lambda source, **options: compiled.get(source) or compile(source, **options)
    parse, routing = (
        finder._meta_yml_to_dict,
        Path(ansible.__file__).with_name("config") / "ansible_builtin_runtime.yml",
    )
    parsed = {routing.read_bytes(): parse(routing.read_bytes(), "ansible.builtin")}
    finder._meta_yml_to_dict = lambda text, name: parsed.get(text) or parse(text, name)


def main() -> None:
    _read_ahead()
    gc.freeze()
    for line in sys.stdin:
        run = os.fork()
        if not run:
            _become_the_run(json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(run, 0)[1]), flush=True)


if __name__ == "__main__":
    main()
