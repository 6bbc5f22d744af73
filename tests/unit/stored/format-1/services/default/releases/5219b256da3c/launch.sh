#!/bin/bash
# Managed by npuops.ascend. Starts vLLM for the service default; run.sh enters it.
# Planned for {"image": "sha256:e6fccdab25c723d36007b131c2ae0c64c33c505dfc60e572e150c3dd4caba0ca", "driver": "25.2.0", "weights": "d348025dc7ff5fb2"}
mode=${1:-graph}
set --  # the scripts sourced below would read these arguments
release=$(cd "$(dirname "$0")" && pwd -P)
secrets=$release/../../secrets

# Some images' entrypoints do this, and some do not.
for script in \
  /usr/local/Ascend/ascend-toolkit/set_env.sh \
  /usr/local/Ascend/cann*/share/info/ascendnpu-ir/bin/set_env.sh \
  /usr/local/Ascend/nnal/atb/set_env.sh; do
  # shellcheck disable=SC1090
  if [ -f "$script" ]; then source "$script"; fi
done

export LD_PRELOAD=/usr/lib/x86_64-linux-gnu/libjemalloc.so.2"${LD_PRELOAD:+:$LD_PRELOAD}"
export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}"/usr/local/lib
export TRITON_CACHE_DIR=/root/.cache/triton
export TASK_QUEUE_ENABLE=1
export PYTORCH_NPU_ALLOC_CONF=expandable_segments:True
export HCCL_CONNECT_TIMEOUT=600
export HCCL_BUFFSIZE=1024
export HCCL_OP_EXPANSION_MODE=AIV
export VLLM_ENGINE_READY_TIMEOUT_S=86400
export HCCL_IF_BASE_PORT=60064
# Not every image has jemalloc.
present=
for library in ${LD_PRELOAD//:/ }; do
  if [[ $library != /* || -e $library ]]; then present=${present:+$present:}$library; fi
done
LD_PRELOAD=$present
export PYTHONPATH=$release${PYTHONPATH:+:$PYTHONPATH}
export NPUOPS_KEYS_FILE=$secrets/keys.json
# shellcheck disable=SC1090
source "$secrets/${NPUOPS_SECRET_ENV:-env.sh}" || exit
# A key that was set after this release guards it too, should it come back.
if [[ $(<"$NPUOPS_KEYS_FILE") != *'"keys": []'* ]]; then set -- --middleware npuops_guard.RequireKey; fi

case $mode in
graph)
  exec vllm serve /home/weights/Qwen3-8B \
    --served-model-name Qwen3-8B \
    --host 127.0.0.1 \
    --port 8000 \
    --tensor-parallel-size 2 \
    --max-model-len 32768 \
    --gpu-memory-utilization 0.9 \
    --max-num-seqs 256 \
    --compilation-config '{"cudagraph_mode": "FULL_DECODE_ONLY"}' \
    --async-scheduling \
    --additional-config '{"enable_cpu_binding": true}' \
    --reasoning-parser qwen3 \
    --enable-auto-tool-choice \
    --tool-call-parser hermes \
    "$@"
  ;;
eager)
  exec vllm serve /home/weights/Qwen3-8B \
    --served-model-name Qwen3-8B \
    --host 127.0.0.1 \
    --port 8000 \
    --tensor-parallel-size 2 \
    --max-model-len 32768 \
    --gpu-memory-utilization 0.9 \
    --max-num-seqs 256 \
    --async-scheduling \
    --additional-config '{"enable_cpu_binding": true}' \
    --reasoning-parser qwen3 \
    --enable-auto-tool-choice \
    --tool-call-parser hermes \
    --enforce-eager \
    "$@"
  ;;
*)
  echo "This release has no mode $mode." >&2
  exit 2
  ;;
esac
