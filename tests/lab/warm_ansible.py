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
from typing import Any, NoReturn

import ansible.executor.module_common
import ansible.executor.task_executor  # noqa: F401
from ansible.cli.playbook import main as ansible_playbook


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


def main() -> None:
    gc.freeze()
    for line in sys.stdin:
        run = os.fork()
        if not run:
            _become_the_run(json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(run, 0)[1]), flush=True)


if __name__ == "__main__":
    main()
