"""An engine that loads in simulated time. FAULT in its service's vllm_env tells it how to fail."""

import itertools
import json
import string

from ansible_collections.npuops.ascend.plugins.module_utils._verify.engine_log import EngineLog

OUT_OF_MEMORY = "RuntimeError: NPU out of memory. Tried to allocate 3.13 GiB"
TOO_MANY_GRAPHS = "RuntimeError: EL0009: Stream resources are insufficient."


class SimulatedEngine:
    def __init__(self, clock, record, mode, fault):
        self.record, self.mode, self.log, self.fault = record, mode, EngineLog(clock.now), fault
        self.exit_status, self.is_ready, self.stopped_at = None, False, None
        self.busy_until, self.is_stuck, self.asked = 0, False, []
        self._clock, self.transferred = clock, 0
        has_api = not record.get("split", {}).get("is_headless") and not record.get("cluster", {}).get("rank")
        self.ports = range(record["port"], record["port"] + has_api * len(record.get("split", {}).get("urls", [0])))
        clock.in_background(self._load, process=self)

    def _load(self):
        self.log.add("Starting to load model m")
        for shard in range(1, 5):
            self._clock.sleep(20 if self.fault == "slow" else 1)
            self.log.add(f"Loading safetensors checkpoint shards: | {shard}/4")
        if self.fault == "crash":
            self.die(OUT_OF_MEMORY)
        elif self.fault == "graph" and self.mode != "eager":
            self.die(TOO_MANY_GRAPHS)
        elif self.fault == "drafter" and self.mode == "tuned":
            self.die("KeyError: 'mtp.layers.0.input_layernorm.weight'")
        elif self.fault == "hang":
            self.log.add("EngineCore failed to start.")
        elif self.fault == "retry":
            for attempt in itertools.count():
                self.log.add(f"Cannot reach the store, retry {attempt}")
                self._clock.sleep(2)
        elif self.fault == "chatter":
            for words in itertools.product(string.ascii_lowercase, repeat=4):
                self.log.add(f"Waiting for {''.join(words)}")
                self._clock.sleep(2)
        elif self.fault != "stall":
            self.log.add("GPU KV cache size: 1,000 tokens")
            self.is_ready = True

    def die(self, last_words="RuntimeError: it was told to die"):
        self.log.add(last_words)
        self.exit_status, self.is_ready = 1, False

    def wait(self, seconds):
        if self.exit_status is None and seconds:
            self._clock.sleep(seconds)
        return self.exit_status

    def stop(self):
        if self.exit_status is None:
            self._clock.kill(self)
            self.exit_status, self.is_ready, self.stopped_at = -15, False, self._clock.now()

    def answer(self, path, body):
        is_busy = self._clock.now() < self.busy_until
        if path.startswith("/metrics"):
            tokens = self._clock.now() if is_busy else 0
            samples = {"num_requests_running": int(is_busy or self.is_stuck), "generation_tokens_total": tokens}
            samples['prompt_tokens_by_source_total{source="external_kv_transfer"}'] = self.transferred
            return "\n".join(f"vllm:{name} {value}" for name, value in samples.items())
        if body is None:
            return json.dumps({"data": [{"id": name} for name in self.record["served_names"]], "in_flight": is_busy})
        self.asked.append(body)
        is_noise = self.fault == "noise" or (self.fault, self.mode) == ("noise when tuned", "tuned")
        message = {"content": "!" * 80 if is_noise else "Paris"}
        if "tools" in body:
            function = {"name": "get_weather", "arguments": '{"city": "Beijing"}'}
            message["tool_calls"] = [{"id": "1", "type": "function", "function": function}]
        self.transferred += 500 * ("from" in body.get("kv_transfer_params", {}) and self.fault != "recompute")
        return json.dumps(
            {"choices": [{"message": message}], "usage": {"prompt_tokens": 500}, "kv_transfer_params": {"from": 1}}
        )
