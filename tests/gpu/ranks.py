"""ranks.py SCENARIO [BACKEND]: jobs for torchrun, whose ranks share one GPU by each posing as another host."""
import datetime
import os
import sys
import time

RANK = int(os.environ["RANK"])
HOST = "host" if sys.argv[1] == "one-host" else f"host{RANK}"
os.environ |= {"NCCL_HOSTID": HOST, "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1", "NCCL_NET": "Socket"}

import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402

SCENARIO, BACKEND = (sys.argv[1:] + ["nccl"])[:2]
DEVICE = torch.device("cuda", 0) if torch.cuda.is_available() else torch.device("cpu")
dist.init_process_group(BACKEND, timeout=datetime.timedelta(seconds=20), device_id=DEVICE if BACKEND == "nccl" else None)
other = dist.new_group()
values = torch.ones(1 << 16, device=DEVICE)
for group in (None, other):
    dist.all_reduce(values, group=group)
    dist.broadcast(values, 0, group=group)  # warms up
values[0].item()
odd = RANK == 1

if SCENARIO == "healthy":
    for step in range(20):
        time.sleep(0.01 * RANK + (2 if RANK == 0 and step == 10 else 0))
        dist.all_reduce(values)
elif SCENARIO == "graph":
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        dist.all_reduce(values)
    for _ in range(3):
        graph.replay()
    torch.cuda.synchronize()
    graph.reset()
elif SCENARIO == "asleep" and odd:
    time.sleep(25)  # asleep
elif SCENARIO == "dead" and odd:
    values.add_(1)  # dead
    time.sleep(0.5)
    os._exit(3)
elif SCENARIO == "kind" and odd:
    dist.broadcast(values, 0)  # kind
elif SCENARIO == "size" and odd:
    dist.all_reduce(values[:100])  # size
elif SCENARIO == "send" and odd:
    dist.send(values, 0)  # send
elif SCENARIO == "cycle":
    if odd:
        dist.all_reduce(values, group=other)  # cycle
    dist.all_reduce(values)
    dist.all_reduce(values, group=other)
dist.all_reduce(values)
values[0].item()
dist.destroy_process_group()
