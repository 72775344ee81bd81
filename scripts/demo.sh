#!/usr/bin/env bash
# Sets up, builds, and runs every case on this node's GPU, or their replay where there is no GPU.
set -euo pipefail
cd "$(dirname "$0")/.."

GPUDIAG_PRESET=demo scripts/build.sh product

# Any other obstacle, such as an old driver or a busy GPU, is for the real run to report.
probe=$(build/bin/gpudiag run missing-interface --fixed-only --json --quiet || true)
if grep -Eq '"code": "no-(driver|device)"' <<<"$probe"; then
  echo "There is no GPU here, so this is a replay of evidence from another machine."
  exec build/bin/gpudiag run all --replay
fi
exec build/bin/gpudiag run all
