#!/usr/bin/env bash
# fuzz.sh [TARGET [FLAG...]]: builds the libFuzzer targets of tests/fuzz, and runs them from the fixtures.
# Without arguments each gets a short run from a fixed seed. Flags are libFuzzer's, and override those below:
#   scripts/fuzz.sh log -runs=-1 -max_total_time=600 -seed=0
# An input that fails is left in build-fuzz/found/. To try it again: build-fuzz/bin/TARGET-fuzz FILE
set -euo pipefail
cd "$(dirname "$0")/.."

declare -A runs=([dump]=600 [recording]=2000 [log]=1200 [report]=2000 [bundle]=1200 [flight]=3000)
fixtures=tests/fixtures

# Copies the files that `find ARGUMENTS` names into $corpus, and unpacks those that are xz.
take() {
  local file
  find "$@" -type f | while read -r file; do
    xz --decompress --force --stdout "$file" >"$corpus/${file//\//-}"
  done
}

# gather_seeds TARGET
gather_seeds() {
  case $1 in
    dump)
      take $fixtures/dumps -name '*.core.xz'
      find "$corpus" -size +600k -delete # libFuzzer copies and hashes the whole input at each run.
      ;;
    recording) take $fixtures replay -name recording.bin ;;
    log) take $fixtures/logs $fixtures/collectives -name '*.log' ;;
    flight) take $fixtures/collectives -name 'trace_rank_*' ;;
    report) take $fixtures '(' -name report.json -o -name fleet.json ')' ;;
    bundle)
      take $fixtures -name bundle.tar.gz
      gzip --decompress --keep --force "$corpus"/*.gz # Most changes to the packed form only break gzip.
      ;;
  esac
}

# fuzz TARGET [FLAG...]
fuzz() {
  local target=$1 corpus=build-fuzz/corpus/$1 log=build-fuzz/$1.log
  shift
  rm -rf "$corpus"
  mkdir -p "$corpus" build-fuzz/found
  gather_seeds "$target"
  compgen -G "$corpus/*" >/dev/null || { echo "fuzz: there are no seeds for $target" >&2; return 1; }
  if "build-fuzz/bin/$target-fuzz" -seed=1 -runs="${runs[$target]}" -timeout=20 -malloc_limit_mb=256 \
    -keep_seed=1 -len_control=0 -artifact_prefix="build-fuzz/found/$target-" "$@" "$corpus" >"$log" 2>&1; then
    echo "fuzz: $target: $(grep -w DONE "$log"); $(tail -n 1 "$log")"
  else
    grep -v '^#[0-9]*\s*\(NEW\|REDUCE\|pulse\)' "$log" >&2
    return 1
  fi
}

if (($# > 0)) && [[ ! -v runs[$1] ]]; then
  echo "fuzz: the targets are: ${!runs[*]}" >&2
  exit 2
fi
scripts/setup.sh --fuzz
GPUDIAG_PRESET=fuzz scripts/build.sh fuzzers
if (($# > 0)); then
  fuzz "$@"
else
  started=()
  for target in "${!runs[@]}"; do
    fuzz "$target" &
    started+=($!)
  done
  status=0
  for process in "${started[@]}"; do wait "$process" || status=1; done
  exit $status
fi
