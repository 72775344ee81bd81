"""indices.py OPERATION: gives one of PyTorch's operations a bad index, 7000 at element 5, where the bound is 50."""
import sys

import torch
from torch.nn import functional


def indices(count):
    values = torch.arange(count) % 50
    values[5] = 7000
    return values.cuda()


table = torch.ones(50, 64, device="cuda")
OPERATIONS = {
    "embedding": lambda: functional.embedding(indices(300).view(3, 100), table),
    "index_select": lambda: table.index_select(0, indices(10)),
    "index_add": lambda: table.index_add(0, indices(300), torch.ones(300, 64, device="cuda")),
    "gather": lambda: table.t().gather(1, indices(128).view(64, 2)),
    "scatter": lambda: table.t().contiguous().scatter_(1, indices(128).view(64, 2), 2.0),
    "subscript": lambda: table[indices(20), indices(20) % 3],
    "cross_entropy": lambda: functional.cross_entropy(torch.ones(20, 50, device="cuda"), indices(20)),
    "image_loss": lambda: functional.cross_entropy(torch.ones(2, 50, 4, 4, device="cuda"), indices(32).view(2, 4, 4)),
}
print(OPERATIONS[sys.argv[1]]().sum().item())
