"""mistakes.py MISTAKE [OPTION]: errors as people make them in Python. Under pytest, it is a suite with one."""
import multiprocessing
import sys

import pytest
import torch

MIB = 1 << 20


def pick(row):
    return torch.ones(8, 2, device="cuda")[torch.tensor([row], device="cuda")]  # picks


def sum_of_row(row):
    return pick(row).sum().item()


def worker():
    with multiprocessing.get_context("spawn").Pool(1) as workers:
        workers.map(sum_of_row, [2, 8])


@pytest.mark.parametrize("row", [0, 8, 1])
def test_pick(row):
    assert pick(row).shape == (1, 2)


def test_on_the_host():
    assert torch.ones(2).sum() == 2


def compiled(mode):
    words = torch.nn.Embedding(300, 32).cuda().requires_grad_(False)
    score = torch.compile(lambda ids: words(ids).tanh().mean(1), mode=mode)
    for last in (1, 2, 3, 4, 300):
        score(torch.tensor([0] * 63 + [last], device="cuda")).sum().item()


def triton_sentinel():
    import triton

    global tl
    import triton.language as tl

    @triton.jit
    def copy_rows(target, source, rows, row_count, width: tl.constexpr):
        columns = tl.arange(0, width)
        values = tl.load(source + tl.load(rows + tl.program_id(0)) * width + columns)  # loads
        tl.store(target + tl.program_id(0) * width + columns, values / row_count)

    rows = torch.tensor([*range(10), 8_888_888, 8_888_888], device="cuda")
    copy_rows[(12,)](torch.zeros(12, 512, device="cuda"), torch.ones(100, 512, device="cuda"), rows, 10, 512)
    torch.cuda.synchronize()


def cupy_narrow_indices():
    import cupy

    source = """extern "C" __global__ void permute(float* out, const long long* order, const float* in) {
                    out[threadIdx.x] = in[order[threadIdx.x]] + 1; }"""
    order = cupy.arange(1000, 1512, dtype=cupy.int32)
    values = cupy.ones(2048, cupy.float32)
    cupy.RawKernel(source, "permute")((1,), (256,), (cupy.empty(256, cupy.float32), order, values))
    cupy.cuda.Device().synchronize()


def wait_in_a_capture():
    values = torch.ones(4, device="cuda")
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        print(values.sum().item())  # waits


def block(mebibytes):
    return torch.empty(mebibytes * MIB, dtype=torch.uint8, device="cuda")


def leak():
    outputs = []
    try:
        while True:
            outputs.append(block(1024).fill_(1))  # leaks
    finally:
        outputs[0].zero_()


def fragments():
    """Each of the pool's segments ends up with one small block in it, and none has room for a large one."""
    count = torch.cuda.mem_get_info()[0] // (2048 * MIB) - 1
    large = [block(2048) for _ in range(count)]
    large.clear()
    pairs = [(block(1900), block(140)) for _ in range(count)]
    small = [pairs.pop()[1] for _ in range(count)]
    print(len(small), block(6000).shape)


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
