"""A workload for capture.py: trains for the given seconds, says how far it got, and then reads far out of bounds."""

import sys
import time

import torch
import triton
import triton.language as tl

WIDTH = 1024


# Triton takes an annotation for code of the kernel's.
@triton.jit  # type: ignore
def copy_row(out, table, row, width: tl.constexpr):
    columns = tl.arange(0, width)
    tl.store(out + columns, tl.load(table + tl.load(row) * width + columns))


def main(seconds: float) -> None:
    model = torch.nn.TransformerEncoderLayer(WIDTH, 16, device="cuda")
    optimizer = torch.optim.AdamW(model.parameters())
    inputs = torch.randn(256, 8, WIDTH, device="cuda")
    out = torch.empty(WIDTH, device="cuda")

    def step(row: int) -> None:
        optimizer.zero_grad()
        model(inputs).square().mean().backward()
        optimizer.step()
        copy_row[(1,)](out, inputs, torch.tensor([row], device="cuda"), WIDTH)
        torch.cuda.synchronize()

    step(0)  # It loads the kernels.
    began, steps = time.time(), 0
    while time.time() - began < seconds:
        step(0)
        steps += 1
    print("trained", steps, began, time.time(), flush=True)
    if sys.argv[2:] != ["healthy"]:
        step(2**30)


main(float(sys.argv[1]))
