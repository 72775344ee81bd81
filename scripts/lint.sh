#!/usr/bin/env bash
# Checks the format of all C++ and CUDA, and lints the C++, the Python and the scripts. It needs a configured build/.
# clang-tidy cannot parse this toolkit's CUDA, so .cu files rely on nvcc's warnings (GPUDIAG_WERROR).
set -euo pipefail
cd "$(dirname "$0")/.."

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

files '*.cpp' '*.h' '*.cu' '*.cuh' | xargs -0 clang-format-19 --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck
files '*.py' | xargs -0 flake8
files '*.py' ':!tests/' | xargs -0 mypy --cache-dir=build/mypy
files '*.cpp' | xargs -0 -n 1 -P "$(nproc)" clang-tidy-19 -p build --quiet 2> >(grep -v ' generated\.$' >&2)
