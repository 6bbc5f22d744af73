"""Generated sequences of operations and faults. NPUOPS_SEQUENCES asks for more of them, and new ones."""

import os

import pytest
from ansible_collections.npuops.ascend.plugins.module_utils._store.store import Instance
from ansible_collections.npuops.ascend.plugins.module_utils._store.units import Unit
from ansible_collections.npuops.ascend.plugins.module_utils._supervisor.supervisor import Supervisor
from ansible_collections.npuops.ascend.plugins.module_utils._system.files import read_text
from ansible_collections.npuops.ascend.plugins.module_utils._verify import checks
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from .simulated import cluster_sequences, sequences
from .simulated.sequences import Operation, Step

COUNT = int(os.environ.get("NPUOPS_SEQUENCES", "0"))
GENERATED = settings(
    max_examples=COUNT or 60,
    derandomize=not COUNT,
    suppress_health_check=[HealthCheck.too_slow],
    report_multiple_bugs=False,
    phases=[Phase.generate, Phase.shrink],
)
NAMES = st.sampled_from(["a"] * 6 + ["b", "foreign"])
ENGINES = st.sampled_from([None] * 6 + ["crash", "noise", "hang", "stall", "retry", "chatter"])
DEPLOYS = st.builds(
    Operation,
    st.just("deploy"),
    NAMES,
    seed=st.integers(0, 1),
    engine=ENGINES,
    key=st.sampled_from(["key-first", "key-second", None, "remove"]),
    listen=st.sampled_from(["127.0.0.1", "0.0.0.0"]),
    token=st.sampled_from(["hf_first-token", "hf_second-token"]),
)
OTHERS = st.builds(Operation, st.sampled_from(["rollback", "stop", "start", "remove", "tune"]), NAMES)
OPERATIONS = DEPLOYS | OTHERS
WRITES = st.sampled_from(range(32))  # a deploy has fewer
STEPS = st.one_of(
    st.builds(Step, DEPLOYS, st.sampled_from(["crash", "power", "full"]), WRITES),
    st.builds(Step, OPERATIONS, st.sampled_from([None, *sequences.FAULTS]), WRITES),
    st.builds(Step, OPERATIONS, st.sampled_from([None, *sequences.FAULTS]), WRITES, OPERATIONS),
)
SERVED = Step(Operation("deploy", key="key-first"))


@GENERATED
@given(st.sampled_from([[SERVED], []]), st.lists(STEPS, min_size=1, max_size=4))
def test_no_sequence_costs_a_service(beginning, steps):
    sequences.run(beginning + steps)


# What generated sequences have found, shrunk.
FOUND = {
    "power is lost in the deploy of a stopped service": [
        SERVED,
        Step(Operation("stop")),
        Step(Operation("deploy", key="remove", token="hf_second-token"), "reboot", 3),
        Step(Operation("deploy")),
        Step(Operation("start")),
    ],
    "a crash before the folder has its mark": [Step(Operation("deploy"), "crash", 0)],
    "a supervisor is killed while it stops": [SERVED, Step(Operation("stop"), "killed supervisor", 0)],
    "a supervisor is killed while it is removed": [SERVED, Step(Operation("remove"), "killed supervisor", 0)],
}


@pytest.mark.parametrize("name", FOUND)
def test_a_sequence_that_once_failed(name):
    sequences.run(FOUND[name])


CLUSTER_STEPS = st.builds(
    cluster_sequences.Step,
    st.sampled_from(["deploy"] * 6 + ["rollback", "stop", "remove"]),
    st.integers(0, 1),
    st.sampled_from(["first", "second"]),
    st.sampled_from([None, None, "crash", "hang"]),
    st.sampled_from([None, "crash", "power", "full", "lost node"]),
    st.sampled_from(range(48)),
)


@settings(GENERATED, max_examples=COUNT // 20 or 12)
@given(st.lists(CLUSTER_STEPS, min_size=1, max_size=2))
def test_no_sequence_costs_a_cluster(steps):
    cluster_sequences.run(steps)


@pytest.mark.parametrize("fault", ["full", "power"])
def test_a_worker_that_cannot_save_what_the_head_has_proven_catches_up_with_its_secrets(fault):
    cluster_sequences.run([cluster_sequences.Step(seed=1, secret="second", fault=fault, at=35)])


PUT_BACK = {
    "secrets stay after a failure": (
        Instance,
        "settle_secrets",
        lambda instance: instance.secret_files.settle(read_text(instance.path("secrets", "trial-id")) or None),
        Step(Operation("deploy", engine="crash", key="key-second")),
    ),
    "any answer is a proof": (
        checks,
        "prove",
        lambda *_all: {"served_name": "m", "answers": []},
        Step(Operation("deploy", engine="noise", key="key-first")),
    ),
    "a frozen engine is left alone": (
        Supervisor,
        "_watch",
        lambda self, *_watched: self._clock.sleep(10**6),
        Step(None, "frozen engine"),
    ),
    "any unit is ours": (Unit, "is_foreign", lambda _unit: False, Step(Operation("deploy", "foreign"))),
    "no key is kept": (Instance, "is_guarded", lambda _instance: False, Step(Operation("deploy"))),
}


@pytest.mark.parametrize("fault", PUT_BACK)
def test_the_simulation_finds_a_fault_that_is_put_back(fault, monkeypatch):
    owner, name, faulty, step = PUT_BACK[fault]
    sequences.run([SERVED, step])
    monkeypatch.setattr(owner, name, faulty)
    with pytest.raises(AssertionError):
        sequences.run([SERVED, step])
