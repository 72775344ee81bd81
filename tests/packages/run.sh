#!/usr/bin/env bash
# Makes the packages, installs each outside the checkout, and uses it on glibc 2.28. The .deb is also really
# installed and then removed, so this is for CI.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/packages/common.sh
tools=$PWD/.deps/packaging/bin

on_old_glibc() { "${as_root[@]}" unshare --mount tests/packages/on-glibc-2.28.sh "$scratch" "$@"; }

# The same, with the stand-in for a driver.
on_old_glibc_with_driver() {
  "${as_root[@]}" env LD_LIBRARY_PATH="$scratch/driver" STAND_IN_DUMP="$scratch/driver/dump" \
    unshare --mount tests/packages/on-glibc-2.28.sh "$scratch" "$@"
}

gather_inputs() {
  cp tests/fixtures/logs/pgi-copyout-77.log "$scratch/job.log"
  cp replay/coef-table/dump/dump.core.xz "$scratch/job.core.xz"
  mkdir "$scratch/driver"
  cp build/tests/stand_ins/{program,535/lib{cuda,nvidia-ml}.so.1} .deps/toolchain/lib/lib{stdc++.so.6,gcc_s.so.1} "$scratch/driver"
  xz --decompress --stdout tests/fixtures/dumps/h200-streams.core.xz >"$scratch/driver/dump"
  cp .deps/toolchain/x86_64-conda-linux-gnu/sysroot/usr/bin/getconf "$scratch"
  [[ $(on_old_glibc ./getconf GNU_LIBC_VERSION) == "glibc 2.28" ]] || fail "the old system is not glibc 2.28"
}

# use PROGRAM
use() {
  local said
  on_old_glibc "$1" run all --replay >/dev/null || fail "$1 does not pass the replay"
  said=$(on_old_glibc "$1" explain --json job.log job.core.xz) && fail "$1 finds no fault in a dump"
  grep -q '"cause": "overrun"' <<<"$said" || fail "$1 does not name the dump's fault: $said"

  on_old_glibc_with_driver "$1" exec -- driver/program start good=3 wait || fail "$1 fails a healthy program"
  said=$(on_old_glibc_with_driver "$1" exec -- driver/program start look-up=1 fault wait 2>&1) && fail "$1 misses a fault"
  grep -q 'launch .*program\.cpp:' <<<"$said" || fail "$1 does not name the line of the launch: $said"
}

# A library that was built for its builder's processor dies on many a node. This one has nothing past SSE3.
use_on_an_old_processor() {
  local said
  said=$(qemu-x86_64 -cpu qemu64 "$1" explain --redact --json "$scratch"/job.{log,core.xz}) || true
  grep -q '"cause": "overrun"' <<<"$said" || fail "$1 needs more than the first x86-64 processors had"
}

# inspect FOLDER
inspect() {
  local name
  tests/packages/needs.sh "$1"
  grep -q 'Apache License' "$1/share/doc/gpudiag/LICENSE" || fail "$1 lacks the licence"
  for name in cuda-cupti-12 cuda-cupti-13 cuda-cudart libarchive cli11 re2 gcc elfutils; do
    compgen -G "$1/share/doc/gpudiag/licences/$name*/*" >/dev/null || fail "$1 lacks the licence of $name"
  done
  [[ ! -e $1/bin/gpudiag-gpu-tests ]] || fail "$1 holds the tests"
}

test_archive() {
  mkdir "$scratch/moved here"
  tar -xzf build/packages/*.tar.gz -C "$scratch/moved here" --strip-components=1
  inspect "$scratch/moved here"
  use "$scratch/moved here/bin/gpudiag"
  use_on_an_old_processor "$scratch/moved here/bin/gpudiag"
}

# test_unpacked FOLDER, of a .deb or an .rpm
test_unpacked() {
  local path
  inspect "$1/opt/gpudiag"
  use "$1/opt/gpudiag/bin/gpudiag"
  for path in bin/gpudiag share/man/man1/gpudiag.1 share/bash-completion/completions/gpudiag; do
    [[ -s $1$(readlink "$1/usr/$path") && -L $1/usr/$path ]] || fail "$1 lacks the link /usr/$path"
  done
}

test_rpm() {
  mkdir "$scratch/rpm"
  "$tools/bsdtar" -xf build/packages/*.rpm -C "$scratch/rpm"
  test_unpacked "$scratch/rpm"
  [[ $("$tools/rpm" --query --package --provides build/packages/*.rpm) != *.so* ]] || fail "the .rpm offers its libraries"
}

test_deb() (
  dpkg-deb --extract build/packages/*.deb "$scratch/deb"
  test_unpacked "$scratch/deb"
  [[ ! -e /opt/gpudiag ]] || fail "gpudiag is installed already, and would be removed"
  "${as_root[@]}" dpkg --install build/packages/*.deb
  trap '"${as_root[@]}" dpkg --purge gpudiag' EXIT
  /usr/bin/gpudiag exec -- true || fail "the installed .deb cannot run a program"
)

test_wheel() {
  local wheel said
  wheel=$(echo build/packages/*-py3-none-manylinux_2_28_x86_64.whl)
  (($(stat --format=%s "$wheel") < 40000000)) || fail "the wheel has over 40 MB"
  said=$("$tools/auditwheel" show "$wheel" | tr '\n' ' ')
  [[ $said =~ consistent\ with\ the\ following\ platform\ tag:\ \"manylinux_2_(1[0-9]|2[0-8])_x86_64\" ]] ||
    fail "auditwheel says: $said"

  "$tools/python" -m venv "$scratch/venv"
  "$scratch/venv/bin/pip" install --quiet --no-index "$wheel"
  tests/packages/needs.sh "$scratch/venv/bin"
  inspect "$scratch/venv/libexec/gpudiag"
  use "$scratch/venv/bin/gpudiag"
  "$scratch/venv/bin/pip" uninstall --quiet --yes gpudiag
  [[ -z $(find "$scratch/venv" -ipath '*venv/*gpudiag*' -type f) ]] || fail "pip leaves files behind"

  PYTHONUSERBASE=$scratch/user "$tools/python" -m pip install --quiet --no-index --user "$wheel" &>/dev/null
  "$scratch/user/bin/gpudiag" exec -- true || fail "the wheel does not work with --user"
  "$scratch/venv/bin/pip" install --quiet --no-index --target "$scratch/target" "$wheel"
  "$scratch/target/bin/gpudiag" exec -- true || fail "the wheel does not work with --target"
}

test_install() {
  cmake --install build --component product --strip --prefix "$scratch/built" >/dev/null
  use "$scratch/built/bin/gpudiag"
}

scripts/package.sh
GPUDIAG_PRESET=release scripts/build.sh stand_ins
gather_inputs
for kind in wheel archive rpm deb install; do
  "test_$kind"
  echo "packages: the $kind works"
done
tests/packages/image.sh
