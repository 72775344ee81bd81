#!/usr/bin/env bash
# record-replay.sh GPUDIAG FOLDER: runs every case on this node's GPU, and makes FOLDER fit to ship as replay/.
set -euo pipefail
(($# == 2)) || { echo "usage: $0 GPUDIAG FOLDER" >&2; exit 2; }

"$1" run all --evidence "$2"
find "$2" -name '*.check' -delete # Their measures are in process.json.
find "$2" -name '*.core' -exec xz -9e {} +
sed -i 's/^  "time": .*/&\n  "replay": true,/' "$2/run.json"
chmod -R go+rX "$2"
