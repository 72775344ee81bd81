"""A workload for collectives.py: rank 0 of two, which starts the other and passes each line of its input on.

For `call` it prints the seconds that the host spends in one all-reduce, and for `replay` those that a graph of
all-reduces takes to run. The ranks share one GPU by each posing as another host.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

import torch
import torch.distributed as dist

CALLS = 40
IN_A_GRAPH = 4
REPLAYS = 5


def time_calls(values: torch.Tensor) -> float:
    times = []
    for _ in range(CALLS):
        began = time.perf_counter()
        dist.all_reduce(values)
        times.append(time.perf_counter() - began)
    torch.cuda.synchronize()
    return statistics.median(times)


def capture(values: torch.Tensor) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(IN_A_GRAPH):
            dist.all_reduce(values)
    return graph


def time_replays(graph: torch.cuda.CUDAGraph) -> float:
    graph.replay()  # It brings the ranks into step.
    torch.cuda.synchronize()
    began = time.perf_counter()
    for _ in range(REPLAYS):
        graph.replay()
    torch.cuda.synchronize()
    return (time.perf_counter() - began) / REPLAYS


def run_rank(rank: int, store: str, workloads: Iterator[str]) -> None:
    os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1", NCCL_NET="Socket")
    dist.init_process_group("nccl", f"file://{store}", rank=rank, world_size=2, device_id=torch.device("cuda", 0))
    values = torch.zeros(256, device="cuda")
    graph = None
    for workload in workloads:
        if workload.strip() == "call":
            seconds = time_calls(values)
        else:
            graph = graph or capture(values)
            seconds = time_replays(graph)
        if rank == 0:
            print("took", seconds, "in", os.getpid(), flush=True)
    del graph  # NCCL would wait for it.
    dist.destroy_process_group()


def pass_on_input(other: "subprocess.Popen[str]") -> Iterator[str]:
    for line in sys.stdin:
        print(line, end="", file=other.stdin, flush=True)
        yield line
    if other.stdin:
        other.stdin.close()


def main() -> None:
    if len(sys.argv) > 1:
        run_rank(1, sys.argv[1], sys.stdin)
        return
    with tempfile.TemporaryDirectory() as folder:
        store = f"{folder}/store"
        with subprocess.Popen([sys.executable, __file__, store], stdin=subprocess.PIPE, text=True) as other:
            run_rank(0, store, pass_on_input(other))


main()
