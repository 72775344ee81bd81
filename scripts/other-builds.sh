#!/usr/bin/env bash
# other-builds.sh [debian] [newest]: before a release, builds and tests with the toolchains that CI does not use.
#   debian  Debian 12's compiler and libraries, in build-debian/
#   newest  conda-forge's newest compiler, libraries and CUDA, in build-newest/
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

# build_and_test FOLDER CMAKE_ARGUMENT...
build_and_test() {
  cmake -S . -B "$1" -G Ninja --log-level=WARNING -DGPUDIAG_TOOLCHAIN=system -DGPUDIAG_WERROR=ON "${@:2}"
  cmake --build "$1" --parallel "$(nproc)"
  ctest --test-dir "$1" --output-on-failure --parallel "$(($(nproc) + 1))" --no-tests=error --label-exclude consumers
}

with_debian() {
  scripts/setup.sh --tests --system
  build_and_test build-debian -DCMAKE_CXX_COMPILER=/usr/bin/g++
}

with_newest() (
  local prefix=$PWD/.deps/newest
  scripts/setup.sh --tests
  rm -f "$prefix/.request" # What is newest changes.
  from_conda_forge newest gxx_impl_linux-64 cuda-nvcc-impl cuda-cudart-static cuda-cupti-dev cuda-nvdisasm pkg-config cli11 nlohmann_json \
    'spdlog>=1.17' re2 elfutils libarchive expat nettle zlib liblzma-devel zstd bzip2 gtest
  local compiler=$prefix/bin/x86_64-conda-linux-gnu-g++
  build_and_test build-newest -DCMAKE_CXX_COMPILER="$compiler" -DCMAKE_CUDA_HOST_COMPILER="$compiler" \
    -DCMAKE_CUDA_COMPILER="$prefix/bin/nvcc" -DCMAKE_PREFIX_PATH="$prefix"
)

(($# > 0)) || set -- debian newest
for kind in "$@"; do
  [[ $kind =~ ^(debian|newest)$ ]] || { echo "other-builds: the builds are debian and newest, not $kind" >&2; exit 2; }
done
for kind in "$@"; do "with_$kind"; done
