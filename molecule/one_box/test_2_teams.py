"""Named clients, and the routing of conversations."""

import collections
import concurrent.futures
import re

import openai
import pytest

from tests.lab.hosts import eventually

SERVICES = [{"name": "chat", "replicas": 2}, {"name": "secret", "served_name": "secret"}]
CLIENTS = {
    "web": "sk-web-0123456789",
    "研发": {"key": "sk-lab-0123456789", "models": ["Qwen3-8B"]},
    "slow": {"key": "sk-slow-0123456789", "requests_per_minute": 3},
    "narrow": {"key": "sk-narrow-0123456789", "concurrency": 1},
}


@pytest.fixture(scope="module")
def host(fleet, play, tmp_path_factory):
    play.ok("deploy", services=SERVICES, gateway_api_key=CLIENTS)
    play.ok("monitoring", services=SERVICES, report_dir=str(tmp_path_factory.mktemp("reports")))
    return fleet["atlas1"]


def client(host, name):
    transport = openai.DefaultHttpxClient(trust_env=False)
    url = f"http://{host.address}:8080/v1"
    return openai.OpenAI(base_url=url, api_key=f"sk-{name}-0123456789", http_client=transport, max_retries=0)


def ask(asker, model="Qwen3-8B", content="Repeat: my private words", **more):
    return asker.chat.completions.create(model=model, messages=[{"role": "user", "content": content}], **more)


def test_a_client_sees_and_uses_only_its_models(host):
    web, lab = client(host, "web"), client(host, "lab")
    assert [[model.id for model in each.models.list()] for each in (web, lab)] == [["Qwen3-8B", "secret"], ["Qwen3-8B"]]
    assert (ask(web, "secret").model, ask(lab).model) == ("secret", "Qwen3-8B")
    with pytest.raises(openai.PermissionDeniedError, match="may not use this model"):
        ask(lab, "secret")
    with pytest.raises(openai.NotFoundError) as refusal:
        ask(lab, "my private model")
    assert "secret" not in refusal.value.message
    with pytest.raises(openai.AuthenticationError):
        ask(client(host, "stranger"))


def test_limits_give_429_and_cost_other_clients_nothing(host):
    slow, narrow = client(host, "slow"), client(host, "narrow")
    for _request in range(3):
        ask(slow)
    with pytest.raises(openai.RateLimitError, match="3 a minute") as refusal:
        ask(slow)
    assert refusal.value.response.headers["Retry-After"] == "20"
    with ask(narrow, content="Repeat: " + "word " * 40, stream=True):
        with pytest.raises(openai.RateLimitError, match="1 at once"):
            ask(narrow)
        assert ask(client(host, "web")).model == "Qwen3-8B"


def test_the_log_and_the_metrics_name_the_client_and_the_model(host):
    wanted = 'npuops_gateway_requests_total{client="研发",model="secret",status="403"} 1'
    eventually(lambda: wanted in host.http("/metrics", port=9840)[1], what="the count")
    log, metrics = host.run("journalctl -u npuops-gateway --all -o cat"), host.http("/metrics", port=9840)[1]
    assert re.search(r'200 .* client="web" model="secret"', log)
    assert 'npuops_service_phase{service="chat",instance_id="chat.r2",phase="serving"}' in metrics
    assert not re.search("sk-|private", log + metrics)


def test_revoking_a_key_restarts_no_engine_and_cuts_no_stream(host, play):
    before = host.run("docker ps -q")
    with ask(client(host, "web"), content="Repeat: " + "word " * 2000, stream=True) as stream:
        chunks = iter(stream)
        play.ok("gateway", services=SERVICES, gateway_api_key={"web": CLIENTS["web"], "new": "sk-new-0123456789"})
        revoked_at = host.run("date +%s")
        while next(chunks).created < int(revoked_at) + 2:
            pass
    with pytest.raises(openai.AuthenticationError):
        ask(client(host, "lab"))
    assert (ask(client(host, "new")).model, host.run("docker ps -q")) == ("Qwen3-8B", before)


def replica_for(asker, *texts, **more):
    roles = ["system", *["user", "assistant"] * len(texts)]
    messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]
    return asker.chat.completions.create(model="Qwen3-8B", messages=messages, **more).id


def test_a_conversation_stays_on_its_replica_and_conversations_spread_evenly(host):
    web, shared = client(host, "web"), 'One system prompt for all, with "role": "user" }] in it. ' * 30
    firsts = [replica_for(web, shared, f"Question {number}") for number in range(12)]
    assert sorted(collections.Counter(firsts).values()) == [6, 6]
    for number in (0, 2, 1, 4, 3, 7, 7, 6):
        assert replica_for(web, shared, f"Question {number}", "An answer", "And then?") == firsts[number]
    assert "Question" not in host.run("cat /run/npuops-gateway/*")


def test_many_requests_with_one_opening_do_not_overload_a_replica(host):
    web = client(host, "web")
    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        replicas = pool.map(
            lambda _each: replica_for(web, "x" * 2000, "Hello", extra_body={"lab_seconds": 3}), range(16)
        )
        assert max(collections.Counter(replicas).values()) <= 10


def test_a_conversation_whose_replica_is_down_goes_to_another(host):
    web = client(host, "web")
    host.run("systemctl stop vllm-chat.r2")
    assert len({replica_for(web, "y" * 2000, f"Question {number}") for number in range(4)}) == 1
