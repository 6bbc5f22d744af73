import json

KEY = "sk-house-0123456789"
WEIGHTS = "/home/weights/Qwen3-8B"


def owner(host):
    return host.run(f"ps -o user= -p {host.inspect()['State']['Pid']}")


def test_another_user_and_another_disk(served, play):
    rules, running = {"user": "mlops", "home": "/data/npu ops", "api_key": KEY}, served.container_id()
    served.run(f"echo compiled > /var/lib/npuops/services/default/cache/graph; chmod 600 {WEIGHTS}/config.json")
    try:
        assert "mlops (vllm_user) cannot read config.json" in play.fails("deploy", **rules).text
    finally:
        served.run(f"chmod 644 {WEIGHTS}/config.json")
    assert served.container_id() == running
    play.ok("deploy", **rules)
    assert (owner(served), served.answers(key=KEY), served.answers()) == ("mlops", True, False)
    assert served.run("cat '/data/npu ops/services/default/cache/graph'", user="root") == "compiled"
    assert served.attempt("cat /var/lib/npuops/services/default/secrets/keys.json", user="ops")[0]
    assert play.ok("deploy", **rules).changed == 0
    play.ok("rollback")
    assert (owner(served), served.answers(key=KEY)) == ("root", True)
    assert [line.split()[3] for line in play.ok("history").output.splitlines() if " default " in line] == [
        "deploy",
        "deploy",
        "rollback",
    ]
    play.ok("remove")
    assert served.run("find /data -type f") == ""


def test_the_status_fails_on_drift_and_still_writes_its_file(served, play, tmp_path):
    gate = {"fail_on": "unhealthy,drift", "report_dir": str(tmp_path)}
    play.ok("status", **gate)
    served.run("echo '# by hand' >> /etc/systemd/system/vllm-default.service")
    assert "its unit differs" in play.fails("status", **gate).text
    assert json.loads((tmp_path / "status.json").read_text())["drift"]
    play.fails("status", "-e", "ansible_port=1 ansible_control_path=none", **gate)
    assert not json.loads((tmp_path / "status.json").read_text())["hosts"]["atlas1"]["reachable"]


def test_a_good_run_fits_a_screen_and_a_failure_comes_once_and_last(atlas, play):
    good = play.ok("deploy").output
    assert sum(1 + len(line) // 120 for line in good.splitlines()) <= 30, good
    assert "TASK [" in play.ok("deploy", "-v").output
    bad = play.fails("deploy", env={"LAB_FAULT": "crash"}).output
    assert [part.count("The log's last lines") for part in bad.split("PLAY RECAP")] == [0, 1], bad
