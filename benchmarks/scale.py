#!/usr/bin/env python3
"""Explains jobs whose ranks each fail differently, and a fleet of a million expected hosts. It needs GNU time.

usage: scale.py GPUDIAG
"""
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

SAMPLES = Path(__file__).resolve().parents[1] / "tests/fixtures/v1"


def measure(command: list[str]) -> tuple[float, float]:
    """The median of three runs, in seconds and megabytes."""
    runs = []
    for _ in range(3):
        ran = subprocess.run(["time", "-qf", "%e %M", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                             check=False)
        seconds, kilobytes = ran.stderr.split()[-2:]
        runs.append((float(seconds), int(kilobytes) / 1000))
    return sorted(runs)[1]


def write_reports(folder: Path, ranks: int) -> None:
    """Each is the report of a real `exec`, as one rank of a job, with a kernel and a line of its own."""
    report = json.loads((SAMPLES / "exec/overrun/report.json").read_text())
    del report["evidence"]
    finding, process = report["findings"][0], report["processes"][0]
    for rank in range(ranks):
        host = f"node{rank // 8:05}"
        report["program"].update(job="41", host=host)
        finding.update(rank=rank, pid=1000 + rank, host=host, gpu=f"GPU-{rank:032x}")
        process.update(rank=rank, ranks=ranks, pid=1000 + rank, host=host)
        finding["kernel"]["name"] = f"step{rank}(float*)"
        finding["source"][0]["line"] = rank + 1
        (folder / f"rank{rank}.json").write_text(json.dumps(report, indent=2))


def write_logs(folder: Path, ranks: int) -> None:
    for rank in range(ranks):
        (folder / f"rank{rank}.log").write_text(
            f"{rank}: step.cu:{rank + 1}: void step(): block: [0,0,0], thread: [0,0,0] Assertion `x < {rank}` failed.\n"
            f"{rank}: RuntimeError: CUDA error: device-side assert triggered\n")


def compare(gpudiag: str, folder: Path, write: Callable[[Path, int], None], peer: list[str]) -> None:
    for ranks in (2500, 10_000, 40_000):
        folder.mkdir()
        write(folder, ranks)
        seconds, megabytes = measure([gpudiag, "explain", "--json", str(folder)])
        others, _ = measure(["find", str(folder), "-type", "f", "-exec", *peer, "{}", "+"])
        print(f"{ranks} {folder.name}: {seconds:.2f} s, {megabytes:.0f} MB;"
              f" {peer[0]} {others:.2f} s, ratio {seconds / max(others, 0.01):.1f}")
        shutil.rmtree(folder)


def main(gpudiag: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        compare(gpudiag, Path(scratch, "reports"), write_reports, ["jq", ".verdict.status"])
        compare(gpudiag, Path(scratch, "logs"), write_logs, ["grep", "-iE", "error|assert"])
        saved = Path(scratch, "fleet.json")
        expecting = [gpudiag, "explain", str(SAMPLES / "check/report.json"), "--expect-hosts=n[0000001-1000000]"]
        for option in ("--format=text", "--format=json", "--format=html", f"--output={saved}"):
            seconds, megabytes = measure([*expecting, option])
            print(f"a million hosts, {option}: {seconds:.2f} s, {megabytes:.0f} MB")
        seconds, megabytes = measure([gpudiag, "explain", str(saved)])
        others, their_megabytes = measure(["jq", ".verdict.status", str(saved)])
        print(f"their report of {saved.stat().st_size / 1e6:.0f} MB: {seconds:.2f} s, {megabytes:.0f} MB;"
              f" jq {others:.2f} s, {their_megabytes:.0f} MB")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
