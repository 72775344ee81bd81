#!/usr/bin/env bash
# Sets up and builds. The arguments are the targets, by default all. GPUDIAG_PRESET=dev builds more quickly.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh
cmake --preset "${GPUDIAG_PRESET:-release}" --log-level=WARNING
cmake --build --preset "${GPUDIAG_PRESET:-release}" --parallel "$(nproc)" --target "${@:-all}"
