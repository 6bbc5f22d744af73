import re

import pytest
from ansible_collections.npuops.ascend.plugins.plugin_utils._planner import gateway
from hypothesis import given
from hypothesis import strategies as st

from .support import refusal


def replica(host, keys=(), url=None, names=("m",)):
    return {"host": host, "url": url or f"http://{host}:8000", "served_names": list(names), "keys": list(keys)}


@given(st.text(min_size=1))
def test_any_text_becomes_a_pattern_for_itself_that_nginx_leaves_alone(text):
    assert re.fullmatch(gateway.literal(text).encode(), text.encode())
    assert re.fullmatch(r"([\w-]|\\x[0-9a-f]{2})+", gateway.literal(text), re.ASCII)


def test_replicas_in_the_middle_of_a_key_rotation_share_the_common_key():
    (pool,) = gateway.pools_of([replica("a", ["new-key", "old-key"]), replica("b", ["old-key"])], "gateway")
    assert (pool.servers, pool.keys) == (["a:8000", "b:8000"], ["old-key"])


@pytest.mark.parametrize(
    ("replicas", "said"),
    [
        ([], "no deployed service"),
        ([replica("a", ["one"]), replica("b", ["two"])], "no vllm_api_key in common"),
        ([replica("a", url="http://127.0.0.1:8000")], "vllm_listen=0.0.0.0"),
        ([replica("a; include x")], "is no address"),
    ],
)
def test_what_cannot_work_is_named(replicas, said):
    assert said in str(refusal(gateway.pools_of, replicas, "gateway"))
