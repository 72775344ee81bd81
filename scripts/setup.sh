#!/usr/bin/env bash
# setup.sh [PART...]: installs what the build lacks, and does nothing when all is there. Without arguments, that is
# the pinned toolchain, from conda-forge into .deps/, which needs no root. Each part adds to it:
#   --tests     what the tests need
#   --packages  the programs that make and check the packages
#   --system    Debian's compiler and libraries, for a build with GPUDIAG_TOOLCHAIN=system
#   --lint      the linters
#   --fuzz      clang and libFuzzer
#   --arm       a cross-compiler, and an emulator to run its programs
#   --all       all of these, and the programs that tests/consumers tries gpudiag against, some of which Debian
#               starts as services
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

entries_of() { grep -v '^#\|^$' "$1"; }

set_up_product() {
  local pinned cmake_release
  mapfile -t pinned < <(entries_of packaging/toolchain.txt)
  from_conda_forge toolchain --no-deps "${pinned[@]}"
  # Each of these has a folder of its own, since it belongs to CUDA 13. The two headers are the newest because
  # older ones do not describe all that today's drivers report.
  from_conda_forge cupti-13 --no-deps cuda-cupti=13.0.85
  from_conda_forge nvml --no-deps cuda-nvml-dev=13.2.51
  from_conda_forge debugger --no-deps cuda-gdb=13.2.20

  cmake_release=$(cmake --version 2>/dev/null | sed -n 's/^cmake version //p') || true
  if ! command -v ninja >/dev/null || ! printf '3.25\n%s\n' "$cmake_release" | sort --check=quiet --version-sort; then
    from_conda_forge cmake cmake=4.2 ninja
  fi
}

set_up_tests() {
  local driver cuda nvml
  debian+=(g++ binutils bsdutils xz-utils zstd libvalijson-dev python3 musl-tools)
  from_conda_forge glibc-2.17 --no-deps sysroot_linux-64=2.17
  while read -r driver cuda nvml; do
    from_conda_forge "cuda-of-$driver" --no-deps "cuda-cudart-dev_linux-64=$cuda"
    from_conda_forge "nvml-of-$driver" --no-deps "cuda-nvml-dev=$nvml"
  done < <(entries_of tests/stand_ins/generations.txt)
}

set_up_packages() {
  debian+=(qemu-user)
  from_conda_forge packaging auditwheel=6.6 wheel=0.45 rpm-tools=4.20 pip
}

set_up_system() {
  debian+=(g++ pkgconf libcli11-dev nlohmann-json3-dev libspdlog-dev libfmt-dev libre2-dev libdw-dev
    libarchive-dev libexpat1-dev nettle-dev zlib1g-dev liblzma-dev libzstd-dev libbz2-dev libgtest-dev libgmock-dev
    libvalijson-dev)
}

set_up_lint() {
  set_up_system
  debian+=(git clang-format-19 shellcheck flake8 mypy)
  # This clang-tidy does not search system headers, which is where Debian's older one spends most of its time.
  # clang-22 brings the compiler's own headers.
  from_conda_forge clang clang-tools=22.1.0 clang-22=22.1.0
}

set_up_fuzz() {
  set_up_system
  debian+=(clang-19 libclang-rt-19-dev lld-19 llvm-19 xz-utils)
}

set_up_arm() {
  debian+=(g++-aarch64-linux-gnu qemu-user googletest)
}

set_up_all() {
  local part
  for part in tests packages lint fuzz arm; do "set_up_$part"; done
  debian+=(gfortran gcc-12-offload-nvptx prometheus prometheus-node-exporter slurm-wlm munge openmpi-bin chromium
    fonts-dejavu-core man-db file python3-pytest ipython3)
  from_conda_forge actionlint --no-deps actionlint
}

for part in "$@"; do
  [[ $part =~ ^--(tests|packages|system|lint|fuzz|arm|all)$ ]] || { echo "setup: there is no part $part" >&2; exit 2; }
done
debian=()
set_up_product
for part in "$@"; do "set_up_${part#--}"; done
((${#debian[@]} == 0)) || from_debian "${debian[@]}"
