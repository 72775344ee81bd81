#!/usr/bin/env python3
"""What `gpudiag exec` costs, beside CUDA_LAUNCH_BLOCKING and compute-sanitizer. Needs a GPU, nvcc and PyTorch.

Machines are noisy, and one process may stay slower than its twin. So several processes of each variant are
kept alive, they take turns in a shuffled order, and the medians of all their turns are compared.
"""

import argparse
import pathlib
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time

HERE = pathlib.Path(__file__).parent
SLOW = "compute-sanitizer"  # It gets one process and few turns.


class Worker:
    def __init__(self, variant: str, command: list[str]) -> None:
        self.variant = variant
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
        self.pid = 0

    def ask(self, workload: str) -> None:
        print(workload, file=self.process.stdin)

    def answer(self) -> float:
        for line in self.process.stdout or ():
            if found := re.match(r"took (\S+) in (\d+)", line):
                self.pid = int(found[2])
                return float(found[1])
        sys.exit(f"the {self.variant} variant ended early")

    def resident_mb(self) -> float:
        pages = pathlib.Path(f"/proc/{self.pid}/statm").read_text().split()[1]
        return int(pages) * 4096 / 1e6


def show_ratios(workload: str, workers: list[Worker], turns: int) -> None:
    for worker in workers:  # The first turn loads the kernels.
        worker.ask(workload)
    for worker in workers:
        worker.answer()
    times: dict[str, list[float]] = {worker.variant: [] for worker in workers}
    order = random.Random(1)
    for turn in range(turns):
        for worker in order.sample(workers, len(workers)):
            if worker.variant != SLOW or turn < 3:
                worker.ask(workload)
                times[worker.variant].append(worker.answer())
    plain = statistics.median(times.pop("plain"))
    ratios = ", ".join(f"{variant} {statistics.median(each) / plain:.3f}" for variant, each in times.items())
    print(f"{workload}: plain {plain * 1e6:.2f} us; {ratios}", flush=True)


def measure(variants: dict[str, list[str]], command: list[str], workloads: list[str], copies: int, turns: int) -> None:
    workers = [
        Worker(variant, prefix + command)
        for variant, prefix in variants.items()
        for _ in range(1 if variant == SLOW else copies)
    ]
    for workload in workloads:
        show_ratios(workload, workers, turns)
    memory = {name: statistics.median(w.resident_mb() for w in workers if w.variant == name) for name in variants}
    print(f"memory added: dump {memory['dump'] - memory['plain']:.1f} MB, trace {memory['trace'] - memory['plain']:.1f} MB")
    for worker in workers:
        worker.process.communicate()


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
