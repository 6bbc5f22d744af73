import concurrent.futures
import contextlib
import threading

import openai

TEXT = "one two three four five six seven eight"


@contextlib.contextmanager
def steady_load(fleet):
    """Six clients that never retry. Yields each request's replica and text, or its error."""
    url, transport = f"http://{fleet['atlas1'].address}:8080/v1", openai.DefaultHttpxClient(trust_env=False)
    client = openai.OpenAI(base_url=url, api_key="sk-replicas-0123456789", http_client=transport, max_retries=0)
    outcomes, done = [], threading.Event()

    def stream():
        while not done.is_set():
            try:
                chunks = list(
                    client.chat.completions.create(
                        model="Qwen3-8B", messages=[{"role": "user", "content": f"Repeat: {TEXT}"}], stream=True
                    )
                )
                outcomes.append(
                    (chunks[0].system_fingerprint, "".join(each.choices[0].delta.content for each in chunks))
                )
            except Exception as error:
                outcomes.append((None, repr(error)))
                done.wait(0.2)

    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        for _client in range(6):
            pool.submit(stream)
        try:
            yield outcomes
        finally:
            done.set()
    print(f"{len(outcomes)} requests")


def test_an_update_loses_no_request(fleet, play):
    with steady_load(fleet) as outcomes:
        play.ok("rolling", context=8192)
    assert set(outcomes) == {(name, TEXT) for name in fleet}
    assert all("8192" in host.argv() for host in fleet.values())


def test_a_failed_update_loses_no_request_and_stops_at_the_first_host(fleet, play):
    before = {name: (host.proven(), host.starts()) for name, host in fleet.items()}
    with steady_load(fleet) as outcomes:
        text = play.fails("rolling", env={"LAB_FAULT": "noise"}).text
    assert "Rolled back" in text
    assert set(outcomes) == {(name, TEXT) for name in fleet}
    restarts = {
        name: host.starts() - before[name][1] for name, host in fleet.items() if host.proven() == before[name][0]
    }
    assert restarts == {"atlas1": 2, "atlas2": 0, "atlas3": 0}
