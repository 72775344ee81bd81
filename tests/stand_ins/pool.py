"""pool.py leak|deep|fits|falls-back|then STATEMENT: fills a GPU of 16 GiB with tensors, and tells of them as PyTorch's
allocator does. `then` catches the refusal, and runs the statement."""
import contextlib
import ctypes
import sys

MIB, CUDA_0 = 1 << 20, ctypes.c_int16(1)
LIBRARY = """
def empty(size):
    global live
    sizes = [ctypes.c_long(value) for value in (size, live, live)]
    if live + size > 15 << 30:
        refuse(*sizes, CUDA_0)
        raise MemoryError("CUDA out of memory")
    report(ctypes.c_void_p(0x7f0000000000 + live), *sizes, CUDA_0)
    live += size
"""
ctypes.CDLL("libcuda.so.1").cuInit(0)
torch = {"ctypes": ctypes, "CUDA_0": CUDA_0, "live": 0,
         "report": ctypes.CDLL(None)._ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE,
         "refuse": ctypes.CDLL(None)._ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE}
exec(compile(LIBRARY, "/site-packages/torch/memory.py", "exec"), torch)
exec(compile("def layer(size): empty(size)", "/site-packages/torch/nn/modules/linear.py", "exec"), torch)

torch["empty"](1024 * MIB)  # weights
if sys.argv[1] == "falls-back":
    try:
        torch["empty"](15_000 * MIB)
    except MemoryError:
        torch["empty"](100 * MIB)
    sys.exit("a path is wrong")
if sys.argv[1] == "then":
    with contextlib.suppress(MemoryError):
        torch["empty"](15_000 * MIB)
    exec(sys.argv[2])
for _ in range(10 if sys.argv[1] == "fits" else 1000):
    if sys.argv[1] == "leak":
        torch["empty"](MIB)
    torch["layer"](100 * MIB)  # piles
