#!/usr/bin/env bash
# dumps.sh GPUDIAG CUDA_GDB DUMP...: time and peak memory of `gpudiag explain` beside cuda-gdb, which is asked
# for the same facts. The dumps must not be compressed. Needs hyperfine, jq and GNU time.
set -euo pipefail
(($# >= 3)) || { echo "usage: $0 GPUDIAG CUDA_GDB DUMP..." >&2; exit 2; }
gpudiag=$1 cuda_gdb=$2
shift 2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

peak_mb() {
  /usr/bin/time -q -f %M -o "$scratch/peak" "$@" >/dev/null 2>&1 || true
  echo $(($(<"$scratch/peak") / 1024))
}

row='%-28s %11s %12s %7s %11s %12s\n'
# shellcheck disable=SC2059
printf "$row" dump 'gpudiag ms' 'cuda-gdb ms' ratio 'gpudiag MB' 'cuda-gdb MB'
for dump in "$@"; do
  ours=("$gpudiag" explain "$dump")
  theirs=("$cuda_gdb" -nx -batch -ex "target cudacore $dump" -ex 'info cuda kernels' -ex bt)
  hyperfine --shell=none --ignore-failure --warmup 1 --runs 10 --export-json "$scratch/times.json" \
    "${ours[*]@Q}" "${theirs[*]@Q}" >/dev/null 2>&1
  read -r ours_ms theirs_ms ratio < <(jq -r \
    '[.results[].median * 1000] | [.[0], .[1], .[1] / .[0]] | map(. * 10 | round / 10) | @tsv' "$scratch/times.json")
  # shellcheck disable=SC2059
  printf "$row" "$(basename "$dump")" "$ours_ms" "$theirs_ms" "$ratio" "$(peak_mb "${ours[@]}")" "$(peak_mb "${theirs[@]}")"
done
