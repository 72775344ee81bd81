#!/usr/bin/env bash
# Installs whatever the build lacks: Debian's packages, and from conda-forge, into .deps/, the parts of the
# CUDA toolkit that are absent. With --lint, the linters too; with --fuzz, clang and libFuzzer. With --all, both,
# and the programs that tests/consumers tries gpudiag against, some of which Debian starts as services.
# Does nothing when all is there.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(g++ cmake ninja-build pkgconf binutils bsdutils libcli11-dev nlohmann-json3-dev libspdlog-dev
  libfmt-dev libre2-dev libvectorscan-dev libdw-dev libarchive-dev nettle-dev zlib1g-dev liblzma-dev
  libzstd-dev libbz2-dev xz-utils zstd libgtest-dev libgmock-dev libvalijson-dev python3)
if [[ ${1-} == --all ]]; then
  packages+=(gfortran gcc-12-offload-nvptx prometheus prometheus-node-exporter slurm-wlm munge openmpi-bin chromium
    fonts-dejavu-core man-db file)
fi
if [[ ${1-} == --lint || ${1-} == --all ]]; then
  packages+=(git clang-format-19 shellcheck flake8 mypy)
fi
if [[ ${1-} == --fuzz || ${1-} == --all ]]; then
  packages+=(clang-19 libclang-rt-19-dev lld-19 llvm-19)
fi

install_debian_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "setup: this is not Debian, so install the likes of these yourself: ${packages[*]}" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "${packages[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "setup: installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# from_conda_forge FOLDER PACKAGE...
from_conda_forge() {
  local folder=$PWD/.deps/$1 client
  shift
  if ! client=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "setup: $* must come from conda-forge; put micromamba, mamba or conda on the PATH" >&2
    exit 1
  fi
  echo "setup: fetching $* from conda-forge" >&2
  rm -rf "$folder"
  "$client" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@"
}

# The same order as cmake/FindNvcc.cmake.
find_nvcc() {
  PATH=$PWD/.deps/toolkit/bin:$PATH:/usr/local/cuda/bin command -v "${CUDACXX:-nvcc}"
}

# "13.0", or nothing when there is no nvcc.
cuda_release() {
  local nvcc
  nvcc=$(find_nvcc) || return 0
  "$nvcc" --version | sed -n 's/.*release \([0-9]*\.[0-9]*\).*/\1/p'
}

# has_part FOLDER FILE [TEXT]: is FILE in the toolkit, or in what was fetched into FOLDER, and has it TEXT?
has_part() {
  local toolkit place
  toolkit=$(dirname "$(dirname "$(realpath "$(find_nvcc)")")")
  for place in "$toolkit"/{,targets/x86_64-linux,extras/CUPTI,extras/Debugger} .deps/"$1"/{,targets/x86_64-linux}; do
    grep -qs "${3-}" "$place/$2" && return 0
  done
  return 1
}

install_debian_packages

if ! printf '12.5\n%s\n' "$(cuda_release)" | sort --check=quiet --version-sort; then
  from_conda_forge toolkit cuda-version=13.1 cuda-nvcc-impl cuda-cudart-static cuda-cupti-dev
fi
release=$(cuda_release)
has_part cupti include/cupti.h || from_conda_forge cupti "cuda-cupti-dev=${release%.*}"
has_part nvml include/nvml.h nvmlGpuFabricInfo_v3 || from_conda_forge nvml --no-deps cuda-nvml-dev
# Older headers do not describe all that today's drivers write into a dump.
has_part debugger include/cudadebugger.h CUDBG_EXCEPTION_WARP_MMU_FAULT || from_conda_forge debugger --no-deps 'cuda-gdb>=13.2'
has_part nvdisasm bin/nvdisasm || from_conda_forge nvdisasm --no-deps cuda-nvdisasm
if [[ ${1-} == --all && ! -x .deps/actionlint/bin/actionlint ]]; then
  from_conda_forge actionlint --no-deps actionlint
fi
# This clang-tidy does not search system headers, which is where Debian's older one spends most of its time.
# clang-22 brings the compiler's own headers.
if [[ ${1-} == --lint || ${1-} == --all ]] && [[ ! -x .deps/clang/bin/clang-tidy-22 ]]; then
  from_conda_forge clang clang-tools=22.1.0 clang-22=22.1.0
fi
