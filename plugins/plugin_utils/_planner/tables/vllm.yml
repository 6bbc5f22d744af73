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

# Every flag of the releases read. It serves only to notice misspellings; other flags are passed on.
flags: >-
  additional-config aggregate-engine-logging all2all-backend allow-credentials allow-deprecated-quantization
  allowed-headers allowed-local-media-path allowed-media-domains allowed-methods allowed-origins api-key
  api-server-count async-scheduling attention-backend attention-config block-size calculate-kv-scales chat-template
  chat-template-content-format code-revision collect-detailed-traces compilation-config config config-format convert
  cp-kv-cache-interleave-size cpu-distributed-timeout-seconds cpu-offload-gb cpu-offload-params cuda-graph-sizes
  cudagraph-capture-sizes cudagraph-metrics data-parallel-address data-parallel-backend data-parallel-external-lb
  data-parallel-hybrid-lb data-parallel-multi-port-external-lb data-parallel-rank data-parallel-rpc-port
  data-parallel-size data-parallel-size-local data-parallel-start-rank data-parallel-supervisor-port
  dbo-decode-token-threshold dbo-prefill-token-threshold dcp-comm-backend dcp-kv-cache-interleave-size
  decode-context-parallel-size default-chat-template-kwargs default-mm-loras disable-access-log-for-endpoints
  disable-cascade-attn disable-chunked-mm-input disable-custom-all-reduce disable-fastapi-docs
  disable-frontend-multiprocessing disable-hybrid-kv-cache-manager disable-log-requests disable-log-stats
  disable-mm-preprocessor-cache disable-nccl-for-dp-synchronization disable-sliding-window disable-uvicorn-access-log
  distributed-executor-backend distributed-timeout-seconds download-dir dp-supervisor-probe-failure-threshold
  dp-supervisor-probe-interval-s dp-supervisor-probe-timeout-s dtype ec-transfer-config enable-auto-tool-choice
  enable-chunked-prefill enable-cumem-allocator enable-dbo enable-elastic-ep enable-ep-weight-filter enable-eplb
  enable-expert-parallel enable-flash-late-interaction enable-flashinfer-autotune enable-force-include-usage
  enable-layerwise-nvtx-tracing enable-log-deltas enable-log-outputs enable-log-requests
  enable-logging-iteration-details enable-lora enable-lora-bias enable-mamba-cache-stochastic-rounding
  enable-mfu-metrics enable-mixed-moe-lora-format enable-mm-embeds enable-multimodal-encoder-data-parallel
  enable-offline-docs enable-prefix-caching enable-prompt-embeds enable-prompt-tokens-details
  enable-request-id-headers enable-return-routed-experts enable-server-load-tracking enable-sleep-mode
  enable-ssl-refresh enable-tokenizer-info-endpoint enable-tower-connector-lora enforce-eager eplb-config
  eplb-log-balancedness eplb-step-interval eplb-window-size exclude-tools-when-tool-choice-none
  expert-placement-strategy fail-on-environ-validation fingerprint-mode fingerprint-value fully-sharded-loras
  gdn-prefill-backend generation-config gpu-memory-utilization grpc guided-decoding-backend
  guided-decoding-disable-additional-properties guided-decoding-disable-any-whitespace
  guided-decoding-disable-fallback h11-max-header-count h11-max-incomplete-event-size headless help hf-config-path
  hf-overrides hf-token host ignore-patterns interleave-mm-strings io-processor-plugin ir-op-priority kernel-config
  kv-cache-dtype kv-cache-dtype-skip-layers kv-cache-memory-bytes kv-cache-metrics kv-cache-metrics-sample
  kv-events-config kv-offloading-backend kv-offloading-size kv-sharing-fast-prefill kv-transfer-config
  language-model-only limit-mm-per-prompt linear-backend load-format log-config-file log-error-stack
  logits-processor-pattern logits-processors logprobs-mode long-prefill-token-threshold lora-dtype
  lora-extra-vocab-size lora-modules lora-target-modules mamba-backend mamba-block-size mamba-cache-dtype
  mamba-cache-mode mamba-cache-philox-rounds mamba-ssm-cache-dtype master-addr master-port max-cpu-loras
  max-cudagraph-capture-size max-log-len max-logprobs max-long-partial-prefills max-lora-rank max-loras max-model-len
  max-num-batched-tokens max-num-partial-prefills max-num-seqs max-parallel-loading-workers media-io-kwargs middleware
  mm-encoder-attn-backend mm-encoder-attn-dtype mm-encoder-fp8-scale-path mm-encoder-fp8-scale-save-margin
  mm-encoder-fp8-scale-save-path mm-encoder-only mm-encoder-tp-mode mm-processor-cache-gb mm-processor-cache-type
  mm-processor-kwargs mm-shm-cache-max-object-size-mb mm-tensor-ipc model model-impl model-loader-extra-config
  moe-backend nnodes node-rank num-gpu-blocks-override num-lookahead-slots num-redundant-experts numa-bind
  numa-bind-cpus numa-bind-nodes offload-backend offload-group-size offload-num-in-group offload-params
  offload-prefetch-step optimization-level otlp-traces-endpoint override-attention-dtype override-generation-config
  override-pooler-config performance-mode pipeline-parallel-size pooler-config port prefill-context-parallel-size
  prefix-caching-hash-algo profiler-config pt-load-map-location quantization quantization-config
  ray-workers-use-nsight reasoning-config reasoning-parser reasoning-parser-plugin renderer-num-workers response-role
  return-tokens-as-token-ids revision root-path rope-scaling rope-theta runner safetensors-load-strategy
  safetensors-prefetch-block-size safetensors-prefetch-num-threads scheduler-cls scheduler-reserve-full-isl
  scheduling-policy seed served-model-name show-hidden-metrics-for-version shutdown-timeout skip-mm-profiling
  skip-tokenizer-init spec-method spec-model spec-tokens specialize-active-lora speculative-config ssl-ca-certs
  ssl-cert-reqs ssl-certfile ssl-ciphers ssl-keyfile stream-interval structured-outputs-config swap-space task
  tensor-parallel-size tokenizer tokenizer-mode tokenizer-revision tokens-only tool-call-parser tool-parser-plugin
  tool-server trust-remote-code trust-request-chat-template ubatch-size uds use-fp64-gumbel use-tqdm-on-load
  uvicorn-log-level video-pruning-rate weight-transfer-config worker-cls worker-extension-cls
# Earlier releases read VLLM_TORCH_PROFILER_DIR.
profiler_config_since: 0.14.0rc1
