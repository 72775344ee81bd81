"""Times variants of one workload against each other.

Machines are noisy, and one process may stay slower than its twin. So several processes of each variant are kept alive,
they take turns in a shuffled order, and the medians of all their turns are compared. For each line of input, a workload
prints `took SECONDS in PID`.
"""

import pathlib
import random
import re
import statistics
import subprocess
import sys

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


def start(variants: dict[str, list[str]], command: list[str], copies: int) -> list[Worker]:
    return [
        Worker(variant, prefix + command)
        for variant, prefix in variants.items()
        for _ in range(1 if variant == SLOW else copies)
    ]


def median_seconds(workload: str, workers: list[Worker], turns: int) -> dict[str, float]:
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
    return {variant: statistics.median(each) for variant, each in times.items()}


def show_ratios(workload: str, workers: list[Worker], turns: int) -> None:
    times = median_seconds(workload, workers, turns)
    plain = times.pop("plain")
    ratios = ", ".join(f"{variant} {each / plain:.3f}" for variant, each in times.items())
    print(f"{workload}: plain {plain * 1e6:.2f} us; {ratios}", flush=True)


def end(workers: list[Worker]) -> None:
    for worker in workers:
        if worker.process.stdin:
            worker.process.stdin.close()
    for worker in workers:
        worker.process.wait()
