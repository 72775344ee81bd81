"""guarded.py SCENARIO: programs for `gpudiag exec --guard`. The healthy ones print what they computed."""
import sys

import triton
import triton.language as tl


def overrun():
    import torch

    values = torch.ones(1024, device="cuda")  # allocates
    neighbour = torch.ones(1024, device="cuda")

    @triton.jit
    def double(pointer, BLOCK: tl.constexpr):
        places = pointer + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(places, 2 * tl.load(places))  # overruns

    double[(9,)](values, BLOCK=128)
    print(neighbour.sum().item())


def cupy_overrun():
    import cupy

    values = cupy.ones(1024, dtype=cupy.float32)  # allocates
    source = 'extern "C" __global__ void next(float* p) { p[threadIdx.x] += p[threadIdx.x + 1]; }'
    cupy.RawKernel(source, "next")((1,), (1024,), (values,))
    print(values.sum())


def streams():
    """Each stream reads what the other has just freed the like of."""
    import torch

    side = torch.cuda.Stream()
    totals = []
    for step in range(50):
        values = torch.full((1 << 22,), float(step), device="cuda")
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            torch.cuda._sleep(100_000)
            totals.append(values.mean())
        values.record_stream(side)
    torch.cuda.synchronize()
    print([total.item() for total in totals])


def compiled_graph():
    import torch

    step = torch.compile(lambda x: (x * 2).sin().sum(), mode="reduce-overhead")
    print([round(step(torch.full((256,), float(i), device="cuda")).item(), 2) for i in range(4)])


def add_one(tensor):
    tensor.add_(1)[0].item()


def shared():
    import torch

    values = torch.ones(100, device="cuda")
    child = torch.multiprocessing.get_context("spawn").Process(target=add_one, args=(values,))
    child.start()
    child.join()
    print(values.sum().item())


def unset():
    import torch

    print(torch.empty(1000, device="cuda").sum().item())


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")]()
