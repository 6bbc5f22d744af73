---
# What the plan must know of vLLM itself, read from its source at 0.11.0, 0.13.0, 0.18.0, 0.22.1 and 0.23.0.
short_flags:
  -O: compilation-config
  -ac: attention-config
  -asc: api-server-count
  -cc: compilation-config
  -dcp: decode-context-parallel-size
  -dp: data-parallel-size
  -dpa: data-parallel-address
  -dpb: data-parallel-backend
  -dpe: data-parallel-external-lb
  -dph: data-parallel-hybrid-lb
  -dpl: data-parallel-size-local
  -dpn: data-parallel-rank
  -dpp: data-parallel-rpc-port
  -dpr: data-parallel-start-rank
  -ep: enable-expert-parallel
  -n: nnodes
  -pcp: prefill-context-parallel-size
  -pp: pipeline-parallel-size
  -q: quantization
  -r: node-rank
  -sc: speculative-config
  -tp: tensor-parallel-size
# Abbreviations that tutorials use, and that the plan has to recognize to size around them.
abbreviations:
  data-parallel: data-parallel-size
  pipeline-parallel: pipeline-parallel-size
  tensor-parallel: tensor-parallel-size
  tp: tensor-parallel-size
  dp: data-parallel-size
  pp: pipeline-parallel-size
switch_pattern: ^(enable|disable|enforce|trust|skip|async|use|headless|language-model-only)\b
switches_without_negation: [aggregate-engine-logging, disable-log-stats, grpc, headless]
repeated_flags: [middleware]
written_paths: [download-dir, profiler-config]
read_paths: [chat-template, config, lora-modules, speculative-config, tokenizer, tool-parser-plugin]

# Flags and variables of the user's that a release does not know.
known_between:
  --task: {before: 0.13.0rc1, instead: --runner}
  --rope-scaling: {before: 0.13.0rc1, instead: --hf-overrides}
  --disable-log-requests: {before: 0.18.0rc1}
  --swap-space: {before: 0.18.0rc1}
  --language-model-only: {since: 0.14.0rc1}
  --nnodes: {since: 0.12.0rc1}
  VLLM_USE_V1: {before: 0.13.0rc1}
  VLLM_ASCEND_ENABLE_DENSE_OPTIMIZE: {before: 0.13.0rc1}
  VLLM_ASCEND_ENABLE_PREFETCH_MLP: {before: 0.18.0rc1}
  VLLM_ASCEND_ENABLE_CONTEXT_PARALLEL: {since: 0.12.0rc1, before: 0.21.0rc1}

# The first of the releases read that has the parser. All others named in model_families.yml are in 0.11.0.
parsers_since:
  tool-call-parser:
    deepseek_v32: 0.13.0
    minimax_m2: 0.13.0
    glm47: 0.18.0rc1
    deepseek_v4: 0.22.1rc1
    gemma4: 0.22.1rc1
    hy_v3: 0.22.1rc1
    minicpm5: 0.23.0rc1
  reasoning-parser:
    deepseek_v3: 0.13.0
    kimi_k2: 0.13.0
    minimax_m2: 0.13.0
    deepseek_v4: 0.22.1rc1
    gemma4: 0.22.1rc1
    hy_v3: 0.22.1rc1

# vLLM decides on latent attention by model type: MiniCPM3 has a kv_lora_rank, and ordinary attention.
mla_model_types: [AXK1, bailing_hybrid, deepseek_v2, deepseek_v3, deepseek_v32, deepseek_v4, glm4_moe_lite, glm_moe_dsa,
                  kimi_k2, kimi_linear, longcat_flash, pangu_ultra_moe]
encoder_model_types: [bert, modernbert, new, nomic_bert, roberta, xlm-roberta]
length_keys: [max_position_embeddings, n_positions, max_seq_len, seq_length, model_max_length, max_target_positions,
              max_sequence_length, max_seq_length, seq_len]
# From here on, a hybrid model's logged token count is its concurrency times its length.
hybrid_tokens_by_concurrency_since: 0.22.1rc1
