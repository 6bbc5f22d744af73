import json

from tests.lab.hosts import eventually


def results(path):
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]]


def request(name, content, **more):
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": content}], **more}
    return json.dumps({"custom_id": name, "method": "POST", "url": "/v1/chat/completions", "body": body})


def test_plain_lines_come_back_in_order_and_the_cards_come_free(fleet, play, tmp_path):
    host, running = fleet["atlas1"], fleet["atlas1"].container_id()
    texts = [f'{number} 你好 {{{{ x }}}} $HOME `id` \u2028 "q"' for number in range(300)]
    (tmp_path / "my prompts.txt").write_text("\r\n".join(f"Repeat: {text}" for text in texts), encoding="utf-8-sig")
    play.ok("batch", batch_input=f"{tmp_path}/my prompts.txt", report_dir=str(tmp_path))
    assert [each["text"] for each in results(tmp_path / "my prompts.results.jsonl")] == texts
    assert host.run("docker ps -q") == running
    assert (
        host.run("cd /var/lib/npuops; ls . services /etc/systemd/system/vllm-* | grep -c 'batch\\|exchange' || true")
        == "0"
    )


def test_a_bad_line_is_named_before_the_host_is_touched(play, tmp_path):
    (tmp_path / "in.jsonl").write_text("\n".join([request("a", "Hello"), "", "{oops", request("a", "Again")]))
    text = play.fails("batch", "-e", "ansible_host=nowhere.invalid", batch_input=f"{tmp_path}/in.jsonl").text
    assert "Line 3 is not JSON" in text
    assert "Line 4 has the custom_id of line 1" in text


def test_a_batch_outlives_its_controller_and_is_not_asked_twice(fleet, play, tmp_path):
    host, embedding = (
        fleet["atlas1"],
        json.dumps({"custom_id": "wrong", "url": "/v1/embeddings", "body": {"input": "x"}}),
    )
    (tmp_path / "in.jsonl").write_text(
        "\n".join([request("slow", "1+1", lab_seconds=4), embedding, request("fast", "Repeat: b")])
    )
    files = {"batch_input": f"{tmp_path}/in.jsonl", "batch_output": f"{tmp_path}/out.jsonl"}
    process = play.start("batch", **files)
    eventually(lambda: host.succeeds("grep -q status_code /var/lib/npuops/exchange/*/results.jsonl"), 60, "a result")
    play.kill(process)
    play.finish(process)
    eventually(lambda: len(host.run("docker ps -q").split()) == 1, what="the batch's end")

    text = play.ok("batch", **files).text
    assert "of 3 requests" not in text, text
    assert "refused 1 request. The first is wrong" in text
    found = [
        (each["custom_id"], each["text"], each["response"]["status_code"]) for each in results(tmp_path / "out.jsonl")
    ]
    assert found == [("slow", "1+1 = 2", 200), ("wrong", None, 404), ("fast", "b", 200)]
