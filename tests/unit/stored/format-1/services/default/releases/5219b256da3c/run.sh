#!/bin/bash
# Managed by npuops.ascend. Runs the service default in its container, in the foreground.
# Usage: run.sh [graph|eager], after `systemctl stop vllm-default`.
set -eu
release=$(cd "$(dirname "$0")" && pwd -P)

# The supervisor sets NPU_NODES, since a reboot can renumber the cards.
cards=()
for node in ${NPU_NODES:-/dev/davinci2 /dev/davinci3}; do
  cards+=(--device "$node")
done

# quay.io/ascend/vllm-ascend:v0.23.0
exec docker run --rm \
  "${cards[@]}" \
  --env NPUOPS_SECRET_ENV \
  --name vllm-default \
  --label npuops.ascend.service=default \
  --shm-size 128g \
  --network host \
  --log-driver json-file --log-opt max-size=20m --log-opt max-file=2 \
  --device /dev/davinci_manager \
  --device /dev/devmm_svm \
  --device /dev/hisi_hdc \
  --mount type=bind,source=/usr/local/dcmi,target=/usr/local/dcmi,readonly \
  --mount type=bind,source=/usr/local/Ascend/driver/lib64,target=/usr/local/Ascend/driver/lib64,readonly \
  --mount type=bind,source=/usr/local/Ascend/driver/version.info,target=/usr/local/Ascend/driver/version.info,readonly \
  --mount type=bind,source=/etc/ascend_install.info,target=/etc/ascend_install.info,readonly \
  --mount type=bind,source=/usr/local/bin/npu-smi,target=/usr/local/bin/npu-smi,readonly \
  --mount type=bind,source=/home/weights/Qwen3-8B,target=/home/weights/Qwen3-8B,readonly \
  --mount type=bind,source=/var/lib/npuops/services/default/secrets,target=/opt/npuops/secrets,readonly \
  --mount type=bind,source=/var/lib/npuops/services/default/cache,target=/root/.cache \
  --mount type=bind,source=/var/lib/npuops/services/default/logs/cann,target=/root/ascend/log \
  --mount "type=bind,source=$release,target=/opt/npuops/releases/current,readonly" \
  sha256:e6fccdab25c723d36007b131c2ae0c64c33c505dfc60e572e150c3dd4caba0ca \
  bash /opt/npuops/releases/current/launch.sh "$@"
