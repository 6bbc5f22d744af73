from unittest import mock

import pytest
from hypothesis import settings

from tests.lab.host.make_model import make_model

from .simulated import world
from .simulated.clock import SimulatedClock

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def clock(request, monkeypatch):
    simulated = SimulatedClock(getattr(request.module, "SHORTEST_SLEEP", 0))
    yield simulated
    simulated.close()  # before monkeypatch puts the real machine back


@pytest.fixture
def controller(request, tmp_path, monkeypatch, clock):
    """A controller of simulated machines. A test module sets MACHINES for more than one."""
    variables = {"model": str(make_model(tmp_path / "Qwen3-8B")), "report_dir": str(tmp_path / "reports")}
    return world.build(tmp_path, monkeypatch, clock, getattr(request.module, "MACHINES", 1), variables)


@pytest.fixture
def atlas(controller):
    return controller.machines[0]


@pytest.fixture
def served(controller, atlas):
    """The machine, with the default service up."""
    assert controller.deploy() == {"changed": True, "diff": mock.ANY}
    return atlas
