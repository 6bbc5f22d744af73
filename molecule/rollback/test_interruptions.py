"""Whatever is cut off, and whenever, the host ends in a proven state by itself."""

import pytest

from tests.lab.hosts import eventually
from tests.lab.probing import SERVICES

SLOW = {"LAB_SECONDS_PER_SHARD": 1}
TRIAL = "/run/npuops/services/default/trial.json"
STATUS = "/run/npuops/services/default/status.json"
MOMENTS = {
    "staged": f"test $(ls {SERVICES}/default/releases | wc -l) = 2",
    "filed": f"test -e {TRIAL}",
    "loading": f"test -e {TRIAL} && grep -q 'loading shard' {STATUS}",
    "rolling back": f"grep -q 'Rolling back' {STATUS}",
}


def reach(atlas, moment):
    atlas.run(f"until {MOMENTS[moment]}; do sleep 0.01; test $SECONDS -lt 120; done")


def settle(atlas):
    eventually(lambda: atlas.succeeds(f"test ! -e {TRIAL} && grep -q serving {STATUS}"), 60, "no trial left")
    atlas.wait_for_answer()


def cut_ssh(atlas):
    atlas.run("kill -9 $(pgrep -f '^sshd-session: ops')")


@pytest.mark.parametrize("moment", ["filed", "loading"])
def test_a_good_release_is_kept_though_the_controller_dies(served, play, moment):
    process = play.start("deploy", env=SLOW)
    reach(served, moment)
    play.kill(process)
    cut_ssh(served)
    play.finish(process)
    settle(served)
    assert play.ok("deploy", env=SLOW).changed == 0


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_bad_release_is_rolled_back_though_the_controller_dies(served, play, moment):
    proven = served.proven()
    process = play.start("deploy", env={**SLOW, "LAB_FAULT": "noise"})
    reach(served, moment)
    play.kill(process)
    cut_ssh(served)
    play.finish(process)
    served.run("while pgrep -u root -f '^/usr/bin/python3$'; do sleep 0.1; done")  # the module may outlive its caller
    settle(served)
    assert served.proven() == proven


def test_the_play_rides_out_a_cut_connection(served, play):
    process = play.start("deploy", env=SLOW)
    reach(served, "loading")
    cut_ssh(served)
    run = play.finish(process)
    assert run.status == 0, run.output
    assert "reconnecting" in run.output


def test_a_trial_that_was_filed_but_never_started_is_picked_up(served, play):
    killing = '#!/bin/sh\ncase " $* " in *" restart "*) kill -9 $PPID ;; *) exec /usr/bin/systemctl "$@" ;; esac\n'
    served.write({"/usr/local/sbin/systemctl": killing})
    try:
        assert play.run("deploy", args="--seed 7").status != 0
    finally:
        served.run("rm /usr/local/sbin/systemctl")
    assert served.answers()
    settle(served)
    assert "--seed" in served.argv()


@pytest.mark.parametrize("blow", ["reboot", "power cut", "supervisor killed"])
def test_an_interrupted_trial_ends_with_the_proven_release(served, play, blow):
    proven = served.proven()
    process = play.start("deploy", env={"LAB_SECONDS_PER_SHARD": 5})
    reach(served, "loading")
    if blow == "supervisor killed":
        served.run("systemctl kill -s KILL vllm-default")
    else:
        served.reboot(power_cut=blow == "power cut")
    run = play.finish(process)
    assert run.status != 0
    assert "interrupted on the host" in run.text
    settle(served)
    assert served.proven() == proven
    assert "LAB_SECONDS_PER_SHARD" not in served.environment()


def test_a_power_cut_in_a_first_deploy_leaves_nothing_running_or_claimed(atlas, play):
    process = play.start("deploy", env={"LAB_SECONDS_PER_SHARD": 5})
    reach(atlas, "loading")
    atlas.reboot(power_cut=True)
    assert "Nothing is left running" in play.finish(process).text
    assert play.module("npu_card_free")["busy"] == []
    play.ok("deploy")


def test_a_supervisor_killed_in_a_first_deploy_leaves_no_container(atlas, play):
    process = play.start("deploy", env={"LAB_SECONDS_PER_SHARD": 5})
    reach(atlas, "loading")
    atlas.run("systemctl kill -s KILL vllm-default")
    assert "Nothing is left running" in play.finish(process).text
    assert atlas.run("docker ps -aq") == ""


def test_a_unit_that_systemd_starts_late_still_gets_its_trial(atlas, play):
    slow = "[Unit]\nBefore=network-online.target\n[Service]\nType=oneshot\nExecStart=sleep 21\n"
    atlas.write({"/etc/systemd/system/job-slow.service": slow})
    atlas.run("systemctl daemon-reload; systemctl stop network-online.target; systemctl start --no-block job-slow")
    assert play.ok("deploy").seconds > 17


@pytest.fixture
def new(atlas, play):
    atlas.run("mkdir /var/lib/npuops; mount -t tmpfs -o size=4m none /var/lib/npuops")
    play.ok("deploy", force=True)
    return atlas


def test_a_full_disk_stops_a_deploy_before_the_service_is_touched(new, play):
    new.attempt("cat /dev/zero > /var/lib/npuops/filler")
    assert "Nothing was stopped" in play.fails("deploy", args="--seed 1", force=True).text
    assert new.starts() == 1
    assert new.answers()


def test_a_disk_that_fills_during_the_trial_ends_in_a_rollback(new, play):
    proven = new.proven()
    process = play.start("deploy", env=SLOW, force=True)
    reach(new, "loading")
    new.attempt("cat /dev/zero > /var/lib/npuops/filler")
    text = play.finish(process).text
    assert "No space left on device" in text
    assert "Rolled back" in text
    assert new.proven() == proven
    assert new.answers()
