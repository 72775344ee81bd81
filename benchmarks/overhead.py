#!/usr/bin/env python3
"""What `gpudiag exec` costs, beside CUDA_LAUNCH_BLOCKING and compute-sanitizer. Needs a GPU, nvcc and PyTorch."""

import argparse
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

from turns import SLOW, end, show_ratios, start

HERE = pathlib.Path(__file__).parent


def measure(variants: dict[str, list[str]], command: list[str], workloads: list[str], copies: int, turns: int) -> None:
    workers = start(variants, command, copies)
    for workload in workloads:
        show_ratios(workload, workers, turns)
    memory = {name: statistics.median(w.resident_mb() for w in workers if w.variant == name) for name in variants}
    print(f"memory added: dump {memory['dump'] - memory['plain']:.1f} MB, trace {memory['trace'] - memory['plain']:.1f} MB")
    end(workers)


def show_start(variants: dict[str, list[str]], command: list[str]) -> None:
    times: dict[str, list[float]] = {name: [] for name in ("plain", "dump", "trace")}
    for _ in range(5):
        for name, each in times.items():
            began = time.perf_counter()
            subprocess.run(variants[name] + command, stdin=subprocess.DEVNULL, check=True)
            each.append(time.perf_counter() - began)
    print("from start to end, with one launch:", ", ".join(f"{n} {statistics.median(t):.3f} s" for n, t in times.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpudiag")
    parser.add_argument("--copies", type=int, default=3, help="processes of each variant")
    parser.add_argument("--turns", type=int, default=15, help="for each process")
    parser.add_argument("--no-peers", action="store_true", help="measure only gpudiag")
    options = parser.parse_args()
    variants = {
        "plain": [],
        "dump": [options.gpudiag, "exec", "-q", "--"],
        "trace": [options.gpudiag, "exec", "-q", "--mode", "trace", "--"],
        "guard": [options.gpudiag, "exec", "-q", "--guard", "--"],
    }
    if not options.no_peers:
        variants |= {"CUDA_LAUNCH_BLOCKING": ["env", "CUDA_LAUNCH_BLOCKING=1"], SLOW: [SLOW]}
    with tempfile.TemporaryDirectory() as folder:
        launches = f"{folder}/launches"
        subprocess.run(["nvcc", "-O2", "-g", "-arch=native", HERE / "launches.cu", "-o", launches], check=True)
        show_start(variants, [launches])
        measure(variants, [launches], ["empty launches"], options.copies, options.turns)
    step = [sys.executable, str(HERE / "torch_step.py")]
    measure(variants, step, ["launch-bound", "gpu-bound", "decode"], options.copies, options.turns)


main()
