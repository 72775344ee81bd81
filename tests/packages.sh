#!/usr/bin/env bash
# Installs gpudiag in each way that a user can, outside the checkout, and uses it there. The .deb is really
# installed and then removed, so this is for CI.
set -euo pipefail
cd "$(dirname "$0")/.."

checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
as_root=()
((EUID == 0)) || as_root=(sudo)

fail() {
  echo "packages: $*" >&2
  exit 1
}

# Runs a command that sees an empty folder in place of the checkout, as on a machine that has none.
without_checkout() {
  # shellcheck disable=SC2016 # They are the inner shell's arguments.
  "${as_root[@]}" unshare --mount sh -c 'mount -t tmpfs none "$0" && exec "$@"' "$checkout" "$@"
}

# use PROGRAM
use() (
  cd "$scratch"
  without_checkout "$1" --version
  without_checkout "$1" run all --replay >replay.txt || fail "$1 does not pass the replay"
  without_checkout "$1" explain --json job.log job.core.xz >report.json && fail "$1 finds no fault"
  grep -q '"code": "illegal-address"' report.json || fail "$1 does not name the fault"
  without_checkout "$1" exec -- true || fail "$1 cannot run a program"
)

# inspect FOLDER
inspect() {
  local licences=$1/share/doc/gpudiag/licences name
  grep -q 'Apache License' "$1/share/doc/gpudiag/LICENSE" || fail "$1 lacks the licence"
  for name in cuda-toolkit libarchive-dev libcli11-dev libre2 libstdc++ libdw; do
    compgen -G "$licences/$name*.txt" >/dev/null || fail "$1 lacks the licence of $name"
  done
  [[ ! -e $1/bin/gpudiag-gpu-tests ]] || fail "$1 holds the tests"
}

cp tests/fixtures/logs/pgi-copyout-77.log "$scratch/job.log"
cp replay/coef-table/dump/dump.core.xz "$scratch/job.core.xz"
scripts/package.sh

mkdir "$scratch/moved here"
tar -xzf build/packages/*.tar.gz -C "$scratch/moved here" --strip-components=1
inspect "$scratch/moved here"
use "$scratch/moved here/bin/gpudiag"

[[ ! -e /opt/gpudiag ]] || fail "gpudiag is installed already, and would be removed"
"${as_root[@]}" dpkg --install build/packages/*.deb
trap 'rm -rf "$scratch"; "${as_root[@]}" dpkg --purge gpudiag' EXIT
inspect /opt/gpudiag
use /usr/bin/gpudiag
dpkg --listfiles gpudiag | grep -x /usr/share/man/man1/gpudiag.1 || fail "the .deb lacks the man page"
test -s /usr/share/bash-completion/completions/gpudiag || fail "the .deb lacks the completion"

cmake --install build --component product --strip --prefix "$scratch/built" >/dev/null
use "$scratch/built/bin/gpudiag"
echo "packages: all three work"
