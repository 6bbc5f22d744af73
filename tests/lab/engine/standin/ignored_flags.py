"""The other flags of `vllm serve` 0.23.0, as its parser names them. The stand-in accepts them, and ignores them."""

SWITCHES = """aggregate-engine-logging allow-credentials allow-deprecated-quantization calculate-kv-scales
cudagraph-metrics data-parallel-external-lb data-parallel-hybrid-lb data-parallel-multi-port-external-lb
disable-cascade-attn disable-chunked-mm-input disable-custom-all-reduce disable-fastapi-docs
disable-hybrid-kv-cache-manager disable-log-stats disable-nccl-for-dp-synchronization disable-sliding-window
disable-uvicorn-access-log enable-cumem-allocator enable-dbo enable-elastic-ep enable-ep-weight-filter enable-eplb
enable-flash-late-interaction enable-flashinfer-autotune enable-force-include-usage enable-layerwise-nvtx-tracing
enable-log-deltas enable-log-outputs enable-log-requests enable-logging-iteration-details
enable-mamba-cache-stochastic-rounding enable-mfu-metrics enable-mixed-moe-lora-format enable-mm-embeds
enable-offline-docs enable-prompt-embeds enable-prompt-tokens-details enable-request-id-headers
enable-return-routed-experts enable-server-load-tracking enable-sleep-mode enable-ssl-refresh
enable-tokenizer-info-endpoint enable-tower-connector-lora exclude-tools-when-tool-choice-none
fail-on-environ-validation fully-sharded-loras grpc interleave-mm-strings kv-cache-metrics kv-sharing-fast-prefill
language-model-only log-error-stack mm-encoder-only numa-bind ray-workers-use-nsight return-tokens-as-token-ids
scheduler-reserve-full-isl skip-mm-profiling skip-tokenizer-init specialize-active-lora tokens-only
trust-request-chat-template use-fp64-gumbel use-tqdm-on-load"""
WITH_VALUES = """all2all-backend allowed-headers allowed-local-media-path allowed-media-domains allowed-methods
allowed-origins api-key attention-backend attention-config chat-template-content-format code-revision
collect-detailed-traces config config-format convert cp-kv-cache-interleave-size cpu-distributed-timeout-seconds
cpu-offload-gb cpu-offload-params cudagraph-capture-sizes data-parallel-backend data-parallel-supervisor-port
dbo-decode-token-threshold dbo-prefill-token-threshold dcp-comm-backend dcp-kv-cache-interleave-size
decode-context-parallel-size default-chat-template-kwargs default-mm-loras disable-access-log-for-endpoints
distributed-timeout-seconds download-dir dp-supervisor-probe-failure-threshold dp-supervisor-probe-interval-s
dp-supervisor-probe-timeout-s ec-transfer-config eplb-config expert-placement-strategy fingerprint-mode
fingerprint-value gdn-prefill-backend generation-config h11-max-header-count h11-max-incomplete-event-size
hf-config-path hf-token ignore-patterns io-processor-plugin ir-op-priority kernel-config kv-cache-dtype
kv-cache-dtype-skip-layers kv-cache-memory-bytes kv-cache-metrics-sample kv-events-config kv-offloading-backend
kv-offloading-size limit-mm-per-prompt linear-backend log-config-file logits-processors logprobs-mode
long-prefill-token-threshold lora-dtype lora-target-modules mamba-backend mamba-block-size mamba-cache-dtype
mamba-cache-mode mamba-cache-philox-rounds max-cpu-loras max-cudagraph-capture-size max-log-len max-logprobs
max-long-partial-prefills max-lora-rank max-loras max-num-partial-prefills max-parallel-loading-workers media-io-kwargs
mm-encoder-attn-backend mm-encoder-attn-dtype mm-encoder-fp8-scale-path mm-encoder-fp8-scale-save-margin
mm-encoder-fp8-scale-save-path mm-encoder-tp-mode mm-processor-cache-gb mm-processor-cache-type mm-processor-kwargs
mm-shm-cache-max-object-size-mb mm-tensor-ipc model model-impl model-loader-extra-config moe-backend
num-gpu-blocks-override numa-bind-cpus numa-bind-nodes offload-backend offload-group-size offload-num-in-group
offload-params offload-prefetch-step optimization-level otlp-traces-endpoint override-attention-dtype
override-generation-config performance-mode pooler-config prefill-context-parallel-size prefix-caching-hash-algo
pt-load-map-location quantization-config reasoning-config reasoning-parser-plugin renderer-num-workers response-role
revision root-path safetensors-load-strategy safetensors-prefetch-block-size safetensors-prefetch-num-threads
scheduler-cls scheduling-policy show-hidden-metrics-for-version shutdown-timeout spec-method spec-model spec-tokens
ssl-ca-certs ssl-cert-reqs ssl-certfile ssl-ciphers ssl-keyfile stream-interval structured-outputs-config tokenizer
tokenizer-revision tool-parser-plugin tool-server ubatch-size uds uvicorn-log-level video-pruning-rate
weight-transfer-config worker-cls worker-extension-cls"""
