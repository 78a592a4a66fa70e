"""Reads one element past a tensor, which is inside the caching allocator's block."""

from pathlib import Path

import torch

torch.ops.load_library(next(Path("out").glob("shift*.so")))
values = torch.arange(100.0, device="cuda")
assert torch.ops.shift.shift(values, 1)[-1].item() == 99
print("in bounds", flush=True)
torch.ops.shift.shift(values, 2).cpu()
print("went on")
