"""vllm_home, under systemd."""

import itertools
import os
from pathlib import Path

import pytest
from ansible_collections.npuops.ascend.plugins.module_utils._store import data_home


def graph(atlas):
    return Path(atlas.instance.path("cache", "graph"))


def test_moving_there_elsewhere_and_back_loses_nothing(controller, served, tmp_path):
    graph(served).write_text("compiled")
    for home in (tmp_path / "disk 1", tmp_path / "disk2", Path(served.store.home)):
        assert [controller.deploy(home=str(home))["changed"] for _twice in range(2)] == [True, False]
        assert list(tmp_path.rglob("graph")) == [home / "services/default/cache/graph"]
        assert (graph(served).read_text(), len(served.running)) == ("compiled", 1)


def test_services_with_different_homes_share_the_claims(controller, atlas, tmp_path):
    for name in ("one", "two"):
        controller.deploy(name=name, home=str(tmp_path / name))
    assert sorted((each.record["plan"]["devices"], each.record["port"]) for each in atlas.running) == [
        ([0], 8000),
        ([1], 8001),
    ]


def test_somebody_elses_folder_is_refused_before_the_service_stops(controller, served, tmp_path):
    (tmp_path / "data/envs/theirs").mkdir(parents=True)
    assert "is not this collection's" in controller.deploy(home=str(tmp_path / "data"))["msg"]
    assert (served.running, (tmp_path / "data/envs/theirs").exists()) == (served.engines, True)


def test_remove_deletes_the_services_folders_there(controller, atlas, tmp_path):
    controller.deploy(home=str(tmp_path / "data"))
    graph(atlas).write_text("compiled")
    controller.run("control", {"operation": "remove"}, home=str(tmp_path / "data"))
    assert not (tmp_path / "data/services/default").exists()


class PowerCutError(Exception):
    pass


@pytest.mark.parametrize("cut_at", range(4))
def test_a_move_that_is_cut_off_goes_on(served, tmp_path, monkeypatch, cut_at):
    graph(served).write_text("compiled")
    data_home.ask_for(served.instance, str(tmp_path / "data"))
    steps = itertools.count()

    def fragile(step):
        def take(*paths):
            if next(steps) == cut_at:
                raise PowerCutError
            step(*paths)

        return take

    with monkeypatch.context() as patch:
        for name in ("rename", "symlink"):
            patch.setattr(os, name, fragile(getattr(os, name)))
        with pytest.raises(PowerCutError):
            data_home.settle(served.instance)
    data_home.settle(served.instance)
    assert list(tmp_path.rglob("graph")) == [tmp_path / "data/services/default/cache/graph"]
    assert graph(served).read_text() == "compiled"
