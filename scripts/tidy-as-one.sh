#!/usr/bin/env bash
# tidy-as-one.sh CLANG_TIDY STAMP FILE...: lints the files of one folder, and touches STAMP if they pass.
# cmake/Lint.cmake calls it, in the folder that has compile_commands.json.
#
# Most of clang-tidy's time goes into the headers that the files share, so it first sees their text joined.
# #include would not do for that, since the analyser and some checks look only at the main file.
set -euo pipefail
clang_tidy=$1 stamp=$2
shift 2

# It keeps an #include that one file repeats, for that is a finding.
awk '/^#include/ && ($2 in first) && first[$2] != FILENAME { next }
     /^#include/ { first[$2] = FILENAME }
     { print }' "$@" >"$stamp.cpp"

# The joined text stands in for the first file, and so gets its flags.
cat >"$stamp.overlay" <<OVERLAY
{"version": 0, "use-external-names": false,
 "roots": [{"type": "file", "name": "$1", "external-contents": "$stamp.cpp"}]}
OVERLAY

# clang-tidy drops the usual -MD, but not what -Wp hands to the preprocessor.
list_headers="--extra-arg=-Wp,-dependency-file,$stamp.d,-MT,${stamp// /\\ }"
if ! "$clang_tidy" -p . --quiet --vfsoverlay="$stamp.overlay" "$list_headers" "$1" >"$stamp.log" 2>&1; then
  "$clang_tidy" -p . --quiet "$@" # For the true lines of the findings.
  echo "lint: these files pass alone, but not when they are joined: see $stamp.log" >&2
  exit 1
fi
touch "$stamp"
