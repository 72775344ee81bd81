#!/usr/bin/env bash
# lint.sh [FILE...]: checks the format of C++ and CUDA, and lints the C++, the Python and the scripts.
# Without files it takes all, and clang-tidy skips the folders that have not changed since they passed.
# It checks a header only through the files that include it.
# clang-tidy cannot parse this toolkit's CUDA, so .cu files rely on nvcc's warnings (GPUDIAG_WERROR).
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
named=()
for file in "$@"; do named+=("$(realpath --canonicalize-existing --relative-to="$root" "$file")"); done
cd "$root"
source scripts/common.sh

# files REGEX: those of the named files, or of all, whose paths match.
files() {
  local file
  git ls-files --cached --others --exclude-standard -- "${named[@]}" | while read -r file; do
    if [[ $file =~ $1 && -e $file ]]; then echo "$file"; fi
  done
}
each() { xargs --delimiter='\n' --no-run-if-empty "$@"; }

scripts/setup.sh --lint
files '\.(c|cpp|h|cu|cuh)$' | each clang-format-19 --dry-run --Werror
files '\.sh$|^\.ci/run$' | each shellcheck --external-sources
files '\.py$' | each flake8
files '\.py$' | sed '/^tests\//d' | each mypy --cache-dir=build-lint/mypy

cmake --preset lint --log-level=WARNING >/dev/null
if ((${#named[@]} > 0)); then
  files '\.cpp$' | each -n 1 -P "$(nproc)" .deps/clang/bin/clang-tidy -p build-lint --quiet
else
  cmake --build --preset lint --parallel "$(nproc)" --target tidy -- -k 0
fi
