"""What real nginx does with large, many and slow requests, and on other kernels. It runs before test_gateway.py."""

import json
import shlex

import pytest

from tests.lab.hosts import eventually

KEY = "sk-clients-0123456789"
PLAIN = {"gateway_certificate": "", "gateway_api_key": KEY}
QUESTION = {"model": "Qwen3-8B", "messages": [{"role": "user", "content": "What is the capital of France?"}]}
PAGES_OF_64_KIB = "int getpagesize(void) { return 65536; }"


@pytest.fixture(scope="module")
def host(fleet, play):
    yield fleet["atlas1"]
    play.ok("remove", "--limit", "atlas1", name="many")
    play.ok("gateway")


def test_many_names_many_keys_a_large_form_and_no_timeout(host, play):
    names, keys = [f"organization/model-{n:03}" for n in range(100)], [f"sk-{n:045}" for n in range(100)]
    services = [{"name": "default"}, {"name": "many", "served_name": names}]
    assert "leads to odd, whose key" in play.ok("deploy", "--limit", "atlas1", services=services).text
    options = {"gateway_api_key": keys, "gateway_body_limit": "64m", "gateway_timeout": "off"}
    play.ok("gateway", "--limit", "atlas1", services=services, **{**PLAIN, **options})
    listed = json.loads(host.http("/v1/models", port=8080, key=keys[-1])[1])["data"]
    assert {model["id"] for model in listed} == {*names, "Qwen3-8B"}
    assert host.http("/v1/chat/completions", {**QUESTION, "lab_seconds": 0.2}, 8080, keys[0])[0] == 200

    escapes = f"import json; print(json.dumps({{'text': '\\n' * 5_000_000, **{QUESTION}}}))"
    host.run(f"head -c 40M /dev/urandom > /tmp/speech; python3 -c {shlex.quote(escapes)} > /tmp/escapes")
    curl = f"curl -s -H 'Authorization: Bearer {keys[0]}' localhost:8080/v1"
    assert "is Paris" in host.run(f"{curl}/chat/completions --data-binary @/tmp/escapes")
    # The engine's own 404, which shows that the form was routed. The gateway's would list the models.
    assert host.run(f"{curl}/audio/transcriptions -F file=@/tmp/speech -F model=Qwen3-8B") == '{"detail": "Not Found"}'


def test_a_request_that_times_out_is_sent_once_and_gets_json(host, fleet, play):
    def asked():
        return sum(each.journal().count("took the slow request") for each in fleet.values())

    play.ok("gateway", **PLAIN, gateway_timeout=1)
    before = asked()
    status, text = host.http("/v1/chat/completions", {**QUESTION, "lab_seconds": 3}, 8080, KEY)
    assert (status, json.loads(text)["error"]["code"]) == (504, 504)
    assert asked() == before + 1


def test_it_starts_where_pages_have_64_kib(host):
    host.run("apt-get install --yes --no-install-recommends g++")
    host.run(f"echo '{PAGES_OF_64_KIB}' | gcc -shared -fPIC -o /tmp/pages.so -x c -")
    check = "LD_PRELOAD=/tmp/pages.so nginx -t -c"
    host.run(f"{check} /var/lib/npuops/gateway/nginx.conf")
    host.run("sed 's/ 1m;/ 256k;/' /var/lib/npuops/gateway/nginx.conf > /tmp/small.conf")
    assert "is too small" in host.attempt(f"{check} /tmp/small.conf")[1]
    host.run("mkdir /run/systemd/system/npuops-gateway.service.d")
    host.write({"/etc/pages.conf": "[Service]\nEnvironment=LD_PRELOAD=/tmp/pages.so\n"})
    host.run("cp /etc/pages.conf /run/systemd/system/npuops-gateway.service.d; systemctl daemon-reload")
    host.run("systemctl restart npuops-gateway")
    eventually(lambda: host.http("/v1/chat/completions", QUESTION, 8080, KEY)[0] == 200, what="an answer")
