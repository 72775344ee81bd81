#!/usr/bin/env python3
"""A job faults after a minute of training. From then, how soon does compute-sanitizer answer: from a capture, and from
running the job again? Needs a GPU, PyTorch and Triton. The second run is cut short, and worked out from its rate.

usage: capture.py GPUDIAG
"""

import json
import pathlib
import subprocess
import sys
import tempfile
import time

JOB = [sys.executable, str(pathlib.Path(__file__).with_name("late_fault.py"))]
TRAINING_SECONDS = 60
SAMPLE_SECONDS = 5


def train(command: list[str]) -> tuple[int, float, float]:
    """How many steps it made, and when they began and ended."""
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout
    steps, began, ended = output.split("trained")[1].split()[:3]
    return int(steps), float(began), float(ended)


def main(gpudiag: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        capture = f"{folder}/capture"
        steps, _, faulted = train([gpudiag, "exec", "-q", "--capture", capture, "--evidence", folder, "--",
                                   *JOB, str(TRAINING_SECONDS)])
        captured = time.time()
        ran = subprocess.run([gpudiag, "run", capture, "--sanitize", "memory", "--json"],
                             stdout=subprocess.PIPE, check=False)
        by_capture = time.time() - faulted
    print("the answer:", json.loads(ran.stdout)["verdict"]["summary"])
    print(f"from the capture: {by_capture:.1f} s, of which {captured - faulted:.1f} s until the job had ended", flush=True)

    started = time.time()
    sampled, began, ended = train(["compute-sanitizer", *JOB, str(SAMPLE_SECONDS), "healthy"])
    by_running_again = began - started + steps * (ended - began) / sampled
    print(f"running again: {by_running_again:.0f} s for {steps} steps, from {sampled} in {ended - began:.1f} s")
    print(f"the capture answers {by_running_again / by_capture:.0f} times sooner")


main(sys.argv[1])
