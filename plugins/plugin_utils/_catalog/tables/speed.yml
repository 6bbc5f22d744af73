---
# Speed settings for vllm_goal=throughput and latency. They lie over tuning.yml and recipes.yml, and under the user's flags.
# Conditions are those of tuning.yml, and besides:
#   goals:    one of these; by default both
#   traits:   also the model's: latent, compressed, encoder, shared_experts, vision, mtp, int8_experts; cluster,
#             prefill, decode;
#             and the command's, with the settings so far: tensor_parallel, data_parallel, expert_parallel, flashcomm,
#             fused_mc2, speculation
#   unless:   also `no-` with a switch that the user has turned off, and a variable that the user has set to anything
# `group` says what a failed start drops together. `source` is in vllm-project/vllm-ascend, at v0.23.0.
suspects:  # a failure that has one of these is first tried again without that group alone
  speculation: mtp|spec_decode|speculative|propos|draft|eh_proj
  communication: flash_?comm|mc2|dispatch|hccl|multistream|shared_expert|dsa_cp|balance|all_?gather|reduce_?scatter
  batching: memory|batched_tokens
rules:
  - why: larger steps keep the card busy with prompts; vLLM's default on an NPU is 2,048
    source: docs/source/tutorials/models/Qwen3-30B-A3B.md
    group: batching
    goals: [throughput]
    families: &large [a2, a3, "950"]
    unless: &fixed_step [no-enable-chunked-prefill, encoder, decode]
    args: {max-num-batched-tokens: 16384}
  - why: a dense model on several cards has the memory for still larger steps
    source: docs/source/tutorials/models/Qwen3-Dense.md
    group: batching
    goals: [throughput]
    families: *large
    traits: [generative, dense, tensor_parallel]
    unless: [no-enable-chunked-prefill, hybrid, vision, decode]
    args: {max-num-batched-tokens: 32768}
  - why: a usual prompt fits in one step, which does not hold the running answers up for long
    source: docs/source/tutorials/models/Qwen3-30B-A3B.md
    group: batching
    goals: [latency]
    families: *large
    unless: *fixed_step
    args: {max-num-batched-tokens: 8192}
  - why: latent attention needs much memory for each token of a step
    source: docs/source/tutorials/models/DeepSeek-V3.1.md
    group: batching
    families: *large
    traits: [latent]
    unless: *fixed_step
    args: {max-num-batched-tokens: 4096}
  - why: compressed attention needs less memory for a step than latent attention, and more than the usual kind
    source: docs/source/tutorials/models/DeepSeek-V4-Flash.md
    group: batching
    families: *large
    traits: [compressed]
    unless: *fixed_step
    args: {max-num-batched-tokens: 8192}

  - why: the checkpoint has layers that predict several tokens in a step
    source: docs/source/user_guide/feature_guide/speculative_decoding.md
    group: speculation
    families: *large
    types: [deepseek_v3, deepseek_v32, deepseek_v4, glm4_moe, glm_moe_dsa, qwen3_5, qwen3_5_moe, qwen3_next]
    traits: &mtp [generative, mtp]
    unless: &no_mtp [speculative-config, pipeline, enable-lora]
    since: 0.18.0rc1
    args: {speculative-config: {method: mtp, num_speculative_tokens: 3}}
  - why: upstream runs this model's drafter without graphs
    source: docs/source/tutorials/models/GLM5.md
    group: speculation
    families: *large
    types: [deepseek_v4, glm_moe_dsa, qwen3_5, qwen3_5_moe, qwen3_next]
    traits: *mtp
    unless: *no_mtp
    since: 0.18.0rc1
    args: {speculative-config: {enforce_eager: true}}
  - why: more than one draft token does not pay for this model
    source: docs/source/tutorials/models/DeepSeek-V4-Flash.md
    group: speculation
    families: *large
    types: [deepseek_v4]
    traits: *mtp
    unless: *no_mtp
    since: 0.18.0rc1
    args: {speculative-config: {num_speculative_tokens: 1}}
  - why: a prefiller makes only the first token, and only a hybrid model needs as many drafts as the decoder
    source: docs/source/tutorials/features/pd_disaggregation_mooncake_multi_node.md
    group: speculation
    traits: [prefill, speculation]
    unless: [speculative-config, hybrid]
    args: {speculative-config: {num_speculative_tokens: 1}}
  - why: the checkpoint has a layer that predicts one more token in a step
    source: docs/source/tutorials/models/Qwen3.5-27B-Qwen3.6-27B.md
    group: speculation
    families: [310p]
    types: [qwen3_5]
    traits: *mtp
    unless: *no_mtp
    since: 0.23.0rc1
    before: 0.35.0rc1
    args: {speculative-config: {method: mtp, num_speculative_tokens: 1}}

  - why: FlashComm1 sends less between the cards of a MoE model
    source: docs/source/faqs.md
    group: communication
    goals: [throughput]
    families: [a2, a3]
    types: [deepseek_v32, deepseek_v4, glm4_moe, glm_moe_dsa, kimi_k25, minimax_m2, qwen3_moe, qwen3_vl_moe, qwen3_5_moe]
    traits: [generative, tensor_parallel, expert_parallel]
    unless: [VLLM_ASCEND_ENABLE_FLASHCOMM1, pipeline, enable-lora, decode]
    since: 0.20.2rc1
    before: 0.35.0rc1
    args: {additional-config: {enable_flashcomm1: true}}
  - why: one fused operator sends the tokens to their experts, computes and collects them
    source: docs/source/tutorials/models/Qwen3.5-397B-A17B.md
    group: communication
    goals: [throughput]
    families: [a3]
    traits: [generative, expert_parallel, int8_experts]
    unless: [VLLM_ASCEND_ENABLE_FUSED_MC2, latent, compressed, cluster, enable-lora, enable_mc2_hierarchy_comm]
    since: 0.20.2rc1
    args: {additional-config: {enable_fused_mc2: 1}}
  - why: the shared expert computes while the tokens travel to the others
    source: docs/source/tutorials/models/GLM5.md
    group: communication
    families: [a2, a3]
    types: [deepseek_v4, glm_moe_dsa, qwen3_5_moe]
    traits: [shared_experts, expert_parallel]
    unless: [fused_mc2, mix_placement]
    since: 0.20.2rc1
    args: {additional-config: {multistream_overlap_shared_expert: true}}
  - why: the copies take new prompts in step, so that none holds the others up
    source: docs/source/tutorials/models/DeepSeek-R1.md
    group: communication
    goals: [throughput]
    families: [a3]
    types: [deepseek_v3, glm4_moe, glm_moe_dsa, kimi_k25, qwen3_vl_moe]
    traits: [data_parallel, expert_parallel]
    unless: [VLLM_ASCEND_BALANCE_SCHEDULING, kv-transfer-config, profiling_chunk_config]
    since: 0.20.2rc1
    before: 0.35.0rc1
    args: {additional-config: {enable_balance_scheduling: true}}
  - why: each card encodes whole images, instead of a slice of each
    source: docs/source/tutorials/models/Kimi-K2.5.md
    group: communication
    goals: [throughput]
    families: *large
    types: [kimi_k25]
    traits: [vision, tensor_parallel]
    args: {mm-encoder-tp-mode: data}

  # The plan works the capture sizes out, from the batch, the speculative tokens and the tensor-parallel size.
  - why: fewer graphs than by default take less memory and time, and each holds whole requests with their drafts
    source: docs/source/tutorials/models/Qwen3.5-27B-Qwen3.6-27B.md
    group: graphs
    traits: [speculation]
    unless: [latent, compressed]
    args: {}
  - why: fewer graphs than by default take less memory and time
    source: docs/source/tutorials/models/Qwen3-Dense.md
    group: graphs
    goals: [throughput]
    traits: [generative, dense, tensor_parallel]
    args: {}
  - why: fewer graphs than by default leave more memory for images, and FlashComm1 can share each among the cards
    source: tests/e2e/nightly/single_node/models/configs/Qwen3-VL-235B-A22B-Instruct-W8A8.yaml
    group: graphs
    types: [qwen3_vl_moe]
    traits: [flashcomm]
    args: {}
