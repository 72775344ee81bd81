#!/usr/bin/env python3
"""Judges a hang of 4,096 and then 16,384 generated ranks, from each kind of evidence, beside `wc` reading the same
files. It needs GNU time, and 2 GB in TMPDIR, since each of Flight Recorder's dumps lists all the ranks.

usage: ranks.py GPUDIAG
"""
import json
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

SAMPLES = Path(__file__).resolve().parents[1] / "tests/fixtures/collectives"
ABSENT = 1234


def write_dumps(folder: Path, ranks: int) -> None:
    """Each is a real rank's dump, in a larger group."""
    for rank, sample in ((None, "trace_rank_0"), (ABSENT, "trace_rank_1")):
        dump = pickle.loads((SAMPLES / "flight-absent" / sample).read_bytes())
        dump["pg_config"]["0"]["ranks"] = str(list(range(ranks)))
        data = pickle.dumps(dump, protocol=2)
        for each in range(ranks) if rank is None else [rank]:
            (folder / f"trace_rank_{each}").write_bytes(data)


def write_log(folder: Path, ranks: int) -> None:
    """Each rank prints what a real one did."""
    lines = (SAMPLES / "absent.log").read_text().splitlines(True)
    printed = ["".join(line for line in lines if line.startswith(f"[rank{real}]")) for real in (0, 1)]
    with (folder / "job.log").open("w") as log:
        for rank in range(ranks):
            real = int(rank == ABSENT)
            log.write(printed[real].replace(f"[rank{real}]", f"[rank{rank}]").replace(f"Rank {real}]", f"Rank {rank}]"))


def write_reports(folder: Path, ranks: int) -> None:
    """The reports of `exec` under a launcher, one for each rank."""
    for rank in range(ranks):
        report = json.loads((SAMPLES.parent / f"v2/ranks/{1 if rank == ABSENT else 0}/report.json").read_text())
        process = report["processes"][0]
        host = f"node{rank // 8:04}"
        process.update(rank=rank, ranks=ranks, host=host, pid=1000 + rank % 8)
        report["program"]["host"] = host
        report["node"]["host"] = host
        for finding in report["findings"]:
            finding.update(rank=rank, host=host, pid=process["pid"])
        for communicator in process["activity"]["communicators"]:
            communicator.update(rank=rank, ranks=ranks)
        (folder / f"{rank}.json").write_text(json.dumps(report, indent=2))


def measure(command: list[str]) -> tuple[float, float, bytes]:
    ran = subprocess.run(["time", "-qf", "%e %M", *command], capture_output=True, check=False)
    seconds, kilobytes = ran.stderr.split()[-2:]
    return float(seconds), int(kilobytes) / 1000, ran.stdout


def main(gpudiag: str) -> None:
    for name, write in (("reports", write_reports), ("dumps", write_dumps), ("log", write_log)):
        for ranks in (4096, 16_384):
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder), ranks)
                seconds, megabytes, output = sorted(measure([gpudiag, "explain", "--json", folder]) for _ in range(3))[1]
                peer, _, _ = measure(["wc", *map(str, Path(folder).iterdir())])
            named = json.loads(output)["findings"][0].get("rank")
            if named != ABSENT:
                sys.exit(f"from the {name}, rank {named} was named, and not {ABSENT}")
            print(f"{name} of {ranks} ranks: {seconds:.2f} s, {megabytes:.0f} MB; wc {peer:.2f} s,"
                  f" ratio {seconds / max(peer, 0.01):.2f}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
