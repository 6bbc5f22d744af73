import pytest

from tests.lab.hosts import OFFICIAL, eventually

IMAGE = f"{OFFICIAL}:v0.23.0"


def test_npu_info_works_from_a_bare_shell_without_root(atlas, play):
    assert not atlas.succeeds("npu-smi info"), "the lab's npu-smi should need its library path"
    result = play.module("npu_info", become=False)
    assert (result["family"], result["form_factor"], result["driver_version"]) == ("a2", "a2", "25.2.0")
    assert [device["node"] for device in result["devices"]] == [f"/dev/davinci{number}" for number in range(8)]


@pytest.mark.parametrize(
    ("error", "cause"), [(-8020, "device_in_use"), (-8005, "dcmi_init_failed"), ("hang", "timeout")]
)
def test_npu_info_names_the_cause(atlas, play, error, cause):
    with atlas.editing_board() as board:
        board["error"] = error
    result = play.module("npu_info", timeout=1)
    assert result["cause"] == cause
    assert "devices" not in result


def test_npu_card_free_sees_every_kind_of_holder(atlas, play):
    training, reading = atlas.hold(1), atlas.hold(2, megabytes=0)
    atlas.run(f"docker run -d --name idle --device /dev/davinci3 {IMAGE} sleep 600")
    job = "-v /usr/local/bin/hold-card:/hold-card -v /usr/local/Ascend/driver:/usr/local/Ascend/driver"
    atlas.run(f"docker run -d --name exp-7 --privileged {job} {IMAGE} /hold-card 4 9000 --api-key sk-theirs")
    with atlas.editing_board() as board:
        board["chips"][0]["used"] = 59000
        board["chips"][5]["health"] = "Alarm"

    result = eventually(lambda: (found := play.module("npu_card_free", count=2))["free"] == [6, 7] and found, 10)
    busy = {card["index"]: card for card in result["busy"]}
    assert result["selected"] == [6, 7]
    causes = [["memory"], ["process", "memory"], ["handle"], ["container"], ["process", "memory"], ["health"]]
    assert [card["causes"] for card in result["busy"]] == causes
    assert f"pid {training} (/usr/bin/python3 /usr/local/bin/hold-card 1 28000, user mlops)" in busy[1]["reason"]
    assert busy[2]["holders"][0]["pid"] == reading
    assert busy[3]["holders"][0]["container"] == "idle"
    assert busy[4]["holders"][0]["container"] == "exp-7"
    assert "sk-theirs" not in str(result)
    assert "container idle" in play.module("npu_card_free", devices="3", required=True)["msg"]
    assert play.module("npu_card_free", become=False)["unchecked"] == ["handle", "container"]


def test_the_model_modules_read_real_folders(atlas, play):
    folder = atlas.make_model("/data1/q/Qwen3-32B-w8a8sc/TP4/split-tp4", "32B", scheme="W8A8SC", ranks=4)
    atlas.run("ln -sfn /data1 /data1/q/loop; mkdir -p /data1/private/x; chmod 700 /data1/private")
    found = play.module("model_find", become=False)
    assert [model["name"] for model in found["models"]] == ["split-tp4", "Qwen3-8B"]
    result = play.module("model_quant_detect", path=folder)
    assert (result["quantization"]["scheme"], result["sharded_tp"], result["problems"]) == ("W8A8SC", 4, [])


@pytest.mark.parametrize(
    ("options", "refusal"),
    [
        ("--device /dev/davinci3 -e ASCEND_RT_VISIBLE_DEVICES=3 {all}", "input data rang["),
        ("--device /dev/davinci2 --device /dev/davinci3 -e ASCEND_RT_VISIBLE_DEVICES=1,0 {all}", "ascending order"),
        ("--device /dev/davinci0 {all}", "ret is -8020"),
        ("{all}", "107001"),
        ("--device /dev/davinci3 {driver}", "ret is -8005"),
        ("--device /dev/davinci3", "libascend_hal.so"),
        ("--device /dev/davinci3 -e SOC_VERSION=ascend310p1 {all}", "does not match the installed version"),
        ("--device /dev/davinci3 {all} @ --quantization ascend", "ModelSlim Quantization Config Not Found"),
        ("--device /dev/davinci3 {all} @ --no-such-flag", "unrecognized arguments"),
    ],
)
def test_the_stand_in_refuses_what_the_real_stack_refuses(fleet, options, refusal):
    atlas = fleet["atlas1"]
    atlas.run(f"docker inspect neighbour || docker run -d --name neighbour --device /dev/davinci0 {IMAGE} sleep 600")
    driver = "-v /usr/local/Ascend/driver:/usr/local/Ascend/driver -v /home/weights:/w"
    rest = "-v /usr/local/dcmi:/usr/local/dcmi -v /usr/local/bin/npu-smi:/usr/local/bin/npu-smi "
    rest += "--device /dev/davinci_manager --device /dev/devmm_svm --device /dev/hisi_hdc"
    docker, _at, flags = options.format(driver=driver, all=f"{driver} {rest}").partition("@")
    status, output = atlas.attempt(
        f"timeout -s KILL 10 docker run --rm {docker} {IMAGE} vllm serve /w/Qwen3-8B {flags}"
    )
    assert status in (1, 2)
    assert refusal in output
