import shutil
import subprocess
from pathlib import Path

import pytest

from tests.lab import machine, packaging


@pytest.fixture
def outside(play, tmp_path):
    """Runs a playbook in a folder that has nothing of the checkout, and no ansible.cfg."""

    def run(core, collections, *arguments):
        environment = {**play.environment(), "ANSIBLE_COLLECTIONS_PATH": str(collections)}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        command = [core / "ansible-playbook", "-i", play.inventory, *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        # ansible-core 2.16.20 says this of its own task that validates a role's arguments.
        assert "WARNING" not in done.stderr.replace("[DEPRECATION WARNING]: Using a mapping for `action`", "")
        return done.stdout

    shutil.copy(Path(__file__).with_name("stranger.yml"), tmp_path)
    return run


def test_from_a_git_url_on_the_newest_ansible_core(atlas, outside, tmp_path):
    repository = packaging.copy_of_the_tree(tmp_path / "repository")
    machine.run(
        "sh", "-ec", 'cd "$0"; git init -q; git add -A; git -c user.name=lab -c user.email=@ commit -qm All', repository
    )
    collections = packaging.install(f"git+file://{repository}", tmp_path / "from git")
    core = packaging.core("newest")
    print(machine.run(core / "ansible", "--version").splitlines()[0])
    assert "The capital of France is Paris" in outside(core, collections, "npuops.ascend.deploy")
    atlas.reset()
    assert '{{ 7 * 7 }} $(id) `id` 50% "q" 你好' in outside(core, collections, "stranger.yml", "-e", "as_root=true")


def test_from_a_tarball_on_the_oldest_ansible_core_and_python(atlas, outside, from_tarball):
    python = "/opt/python3.7/bin/python3"
    if not machine.python("3.7"):
        print("This machine has no Python 3.7, so the host's own Python is used.")
        python = "/usr/bin/python3"
    atlas.run("echo /opt/python3.7/lib > /etc/ld.so.conf.d/python.conf; ldconfig")
    core, options = packaging.core("oldest"), ["-e", f"ansible_python_interpreter={python}", "-e", "as_root=false"]
    assert "The capital of France is Paris" in outside(core, from_tarball, "npuops.ascend.deploy", *options)
    assert atlas.run("systemctl cat vllm-default | grep ExecStart").startswith(f"ExecStart={python} ")
    assert "changed=0" in outside(core, from_tarball, "npuops.ascend.deploy", *options)
    atlas.reset()
    assert '{{ 7 * 7 }} $(id) `id` 50% "q" 你好' in outside(core, from_tarball, "stranger.yml", *options)
