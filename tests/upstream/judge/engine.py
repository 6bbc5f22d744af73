"""Take one command as far as vLLM and vllm-ascend go without an NPU."""

import importlib
import inspect
import logging
import os
import tempfile
import time

from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm.distributed.kv_transfer.kv_connector.factory import KVConnectorFactory
from vllm.engine.arg_utils import AsyncEngineArgs
from vllm.entrypoints.cli import serve
from vllm.model_executor.models import registry
from vllm.platforms import current_platform
from vllm.triton_utils import triton
from vllm.usage.usage_lib import UsageContext
from vllm.utils.argparse_utils import FlexibleArgumentParser
from vllm.utils.math_utils import next_power_of_2
from vllm_ascend.utils import adapt_patch

from .verdict import Case

# Parsers look these up while the configuration is made.
_SPECIAL_TOKENS = """<think> </think> <tool_call> </tool_call> <|assistant|> <|channel> <channel|> <|turn> <|tool_call>
<|tool_response> <|end|> <mm:think> </mm:think>"""


def _make_tokenizer() -> str:
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({character: number for number, character in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.add_tokens(_SPECIAL_TOKENS.split())
    folder = tempfile.mkdtemp()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<eos>").save_pretrained(folder)
    return folder


class Engine:
    """It imports what all cases need, so that their forks are quick."""

    def __init__(self) -> None:
        if type(current_platform).__name__ != "NPUPlatform":
            raise RuntimeError("vLLM did not load vllm-ascend.")
        registry._run_in_subprocess = lambda function: function()  # a new process would have no stubs
        self._parser = serve.make_arg_parser(FlexibleArgumentParser())
        self._tokenizer = _make_tokenizer()
        triton.next_power_of_2 = next_power_of_2  # without a device, vLLM has only a placeholder for Triton
        time.sleep = lambda _seconds: None  # vLLM waits for a hub before it accepts a tokenizer without a config
        logging.Manager._clear_cache = lambda _manager: None  # each of a thousand loggers would clear all the others
        adapt_patch()
        for module in ("vllm_ascend.worker.worker", "vllm.model_executor.models.qwen3_moe", f"{__package__}.worker"):
            importlib.import_module(module)

    def flags(self) -> list[str]:
        return [name[2:] for name in self._parser._option_string_actions if name.startswith("--")]

    def start(self, case: Case) -> int:
        """Return the bytes of the weights on one card."""
        from . import worker

        worker.take_no_images()
        os.environ.update({name: value for name, value in case.env.items() if not name.startswith("LD_")})
        args = self._parser.parse_args(case.argv[2:])
        args.model, args.tokenizer = args.model_tag, self._tokenizer
        serve.validate_parsed_serve_args(args)
        inspect.getmodule(serve.setup_server).validate_api_server_args(args)  # it moves between releases
        config = AsyncEngineArgs.from_cli_args(args).create_engine_config(UsageContext.OPENAI_API_SERVER)
        weights = worker.build(config, int(case.cache_gib * 2**30))
        if config.kv_transfer_config:
            print(f"connector: {KVConnectorFactory.get_connector_class(config.kv_transfer_config).__module__}")
        return weights
