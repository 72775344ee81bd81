"""nccl.py FOLDER VERSION SCENARIO: one rank of a job, with as much of NCCL as its profiler plugin sees.

It gives the plugin the events of interface VERSION in NCCL's order, laid out by their offsets in NCCL's headers.
The ranks meet through files in FOLDER.
"""
import ctypes
import os
import pathlib
import struct
import sys
import time

FOLDER, VERSION, SCENARIO = pathlib.Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
RANK, RANKS = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
GROUP, COLL, P2P, CHANNEL, COLL_API, P2P_API = 1, 2, 4, 64, 512, 1024
KINDS = ["Broadcast", "Reduce", "AllGather", "ReduceScatter", "AllReduce", "SendRecv", "Send", "Recv"]
TEXTS = {name: ctypes.create_string_buffer(name.encode()) for name in KINDS + ["ncclFloat32"]}
WORD = ctypes.c_uint64

driver = ctypes.CDLL("libcuda.so.1")
driver.cuInit(0)
getenv = ctypes.CDLL(None).getenv
getenv.restype = ctypes.c_char_p
plugin = ctypes.CDLL(getenv(b"NCCL_PROFILER_PLUGIN").decode())
_, init, start_event, stop_event, _, _ = (WORD * 6).in_dll(plugin, f"ncclProfiler_v{VERSION}")
mask = ctypes.c_int()


def call(function, *words):
    assert ctypes.CFUNCTYPE(ctypes.c_int, *[WORD] * len(words))(function)(*words) == 0


def name(text):
    if VERSION == 1:
        return KINDS.index(text) if text in KINDS else 7
    return ctypes.addressof(TEXTS[text])


def launch():
    function, value = ctypes.c_void_p(), ctypes.c_long()
    driver.cuModuleGetFunction(ctypes.byref(function), None, b"work")
    driver.cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, None, (WORD * 1)(ctypes.addressof(value)), None)


class Communicator:
    def __init__(self, number, ranks=range(RANKS)):
        self.hash, self.rank, self.size = number, list(ranks).index(RANK), len(ranks)
        self.context, self.numbers, self.calls = WORD(), dict.fromkeys(KINDS, 0), 0
        context, word = ctypes.addressof(self.context), ctypes.addressof(mask)
        rest = (0, 1, self.size, self.rank, 0)
        arguments = {4: (context, word, 0, number, *rest[1:]), 5: (context, number, word, *rest)}
        call(init, *arguments.get(VERSION, (context, word)))

    def event(self, kind, parent=0, layout="", *members):
        if VERSION < 4 and kind in (COLL, P2P):
            layout, members = "QQ" + layout, (0, self.hash, *members)
        data = ctypes.create_string_buffer(struct.pack("QQq" + layout, kind, parent, self.rank, *members), 160)
        handle = WORD()
        call(start_event, self.context, ctypes.addressof(handle), ctypes.addressof(data))
        return handle.value

    def queue(self, kind, count, other=0, captured=False):
        """Returns the handle of the call's event."""
        wanted, parent, type_ = mask.value, 0, name("ncclFloat32")
        is_p2p = kind in ("Send", "Recv")
        if wanted & COLL_API:
            if is_p2p:
                parent = self.event(P2P_API, 0, "QQQQ?", name(kind), count, type_, 0, captured)
            else:
                parent = self.event(COLL_API, 0, "QQQqQ?", name(kind), count, type_, other, 0, captured)
        if not wanted & COLL or (VERSION < 4 and not self.event(GROUP)):
            return 0
        if is_p2p:
            return self.event(P2P, parent, "QQQQi", name(kind), 0, type_, count, other)
        self.numbers[kind] += 1
        layout = "QQQQQi" + ("B" if VERSION == 1 else "Q")
        return self.event(COLL, parent, layout, self.numbers[kind] - 1, name(kind), 0, 0, count, other, type_)

    def run(self, handle, meeting, needed, timeout=60.0):
        """Returns whether the others came."""
        channels = [self.event(CHANNEL, handle) for _ in range(2)] if mask.value & CHANNEL else []
        (FOLDER / f"{self.hash}.{meeting}.{self.rank}").touch()
        deadline = time.time() + timeout
        while len(list(FOLDER.glob(f"{self.hash}.{meeting}.*"))) < needed and time.time() < deadline:
            time.sleep(0.01)
        for channel in channels:
            call(stop_event, channel)
        return time.time() < deadline

    def collective(self, kind="AllReduce", count=1024, root=0, timeout=60.0, needed=None):
        self.calls += 1
        meeting = f"{self.calls}-{kind}-{count}-{root}"
        return self.run(self.queue(kind, count, root), meeting, needed or self.size, timeout)

    def transfer(self, kind, peer, count=16):
        pair = (self.rank, peer) if kind == "Send" else (peer, self.rank)
        self.run(self.queue(kind, count, peer), f"{pair}-{count}", 2)


def watchdog(world):
    """The wait is broken off, and the process ends a little later, as in PyTorch."""
    if world.collective(timeout=4.2):  # waits
        return
    print(f"[rank{RANK}]:[E1226 11:05:03.28 ProcessGroupNCCL.cpp:689] [Rank {RANK}] Watchdog caught collective operation "
          "timeout: WorkNCCL(SeqNum=4, OpType=ALLREDUCE, NumelIn=1024, NumelOut=1024, Timeout(ms)=4000) ran for 4024 "
          "milliseconds before timing out.", file=sys.stderr, flush=True)
    time.sleep(1.5)
    os.abort()


def add_up(world, count):
    world.collective(count=count)


def main():
    world, other = Communicator(0xA), Communicator(0xB)
    for _ in range(3):
        launch()
        world.collective()
    other.collective()
    odd = RANK == 1
    if SCENARIO == "graph":
        driver.cuStreamBeginCapture_v2(WORD(7), 0)
        print("captured with", mask.value, flush=True)
        for _ in range(RANK):
            world.queue("AllGather", 8, captured=True)
        driver.cuStreamEndCapture(WORD(7), None)
        print(f"rank {RANK} follows kernels: {bool(mask.value & CHANNEL)}\n", end="", flush=True)
        for _ in range(3):
            world.collective()
    if SCENARIO in ("asleep", "graph", "late", "late-to-the-last", "absent") and odd:
        time.sleep(5 if SCENARIO.startswith("late") else 60)  # asleep
    elif SCENARIO == "dead" and odd:
        launch()
        time.sleep(0.3)
        os._exit(3)
    elif SCENARIO == "apart":
        if odd:
            os.read(os.pipe()[0], 1)  # apart
        time.sleep(60)
    elif SCENARIO == "leaves" and odd:
        sys.exit()
    elif SCENARIO == "kind-that-ends":
        call(stop_event, world.event(CHANNEL, world.queue("Broadcast" if odd else "AllReduce", 1024)))
        if not odd:
            sys.exit()
    elif SCENARIO == "kind" and odd:
        world.collective("Broadcast")  # kind
    elif SCENARIO == "size" and odd:
        world.collective(count=100)  # size
    elif SCENARIO == "extra":
        for function in (call, Communicator.event, Communicator.queue, Communicator.collective):
            function.__code__ = function.__code__.replace(co_filename="/site-packages/torch/distributed.py")
        if odd:
            add_up(world, 1)
        add_up(world, 1024)
    elif SCENARIO == "send" and odd:
        world.transfer("Send", 0)  # send
    elif SCENARIO == "short-receive" and RANK < 2:
        world.transfer("Recv", 0, 8) if odd else world.transfer("Send", 1)
    elif SCENARIO == "held" and odd:
        world.queue("AllReduce", 1024)  # held
        time.sleep(60)
    elif SCENARIO == "cycle":
        first, second = (other, world) if odd else (world, other)
        handle = first.queue("AllReduce", 1024)  # cycle
        second.queue("AllReduce", 1024)
        first.run(handle, "never", RANKS + 1)
    elif SCENARIO == "chain" and RANK in (1, 2):
        pair = Communicator(0xC, (1, 2))
        pair.collective()
        time.sleep(60) if RANK == 2 else pair.collective()  # chain
    elif SCENARIO == "network":
        world.collective(needed=RANKS + 1)
    elif SCENARIO == "healthy":
        time.sleep(1.5 if RANK == 0 else 0.1 * RANK)
    if SCENARIO in ("late", "late-to-the-last", "absent") and not odd:
        watchdog(world)
    else:
        world.collective()  # waits
    if SCENARIO == "late":
        world.collective()


main()
