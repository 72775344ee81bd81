#!/usr/bin/env python3
"""What it costs to record the collectives of a real NCCL. Needs PyTorch, and one GPU for two ranks to share.

usage: collectives.py GPUDIAG

`exec` with NCCL's profiler turned off shows what `exec` adds to any launch, so the rest is the collective's own.
"""

import pathlib
import sys

from turns import end, median_seconds, show_ratios, start

COPIES = 2
TURNS = 10


def main(gpudiag: str) -> None:
    watched = [gpudiag, "exec", "-q", "--"]
    without_plugin = ["env", "NCCL_PROFILER_PLUGIN=none", *watched]
    variants: dict[str, list[str]] = {"plain": [], "exec": watched, "no plugin": without_plugin}
    workers = start(variants, [sys.executable, str(pathlib.Path(__file__).with_name("nccl_step.py"))], COPIES)
    times = median_seconds("call", workers, TURNS)
    print("a call on the host:", ", ".join(f"{variant} {each * 1e6:.2f} us" for variant, each in times.items()))
    show_ratios("replay", workers, TURNS // 2)  # Last, since less is recorded once there is a graph.
    end(workers)


main(sys.argv[1])
