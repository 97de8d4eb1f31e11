#!/usr/bin/env python3
"""Models that PyTorch's own PT2E flow has quantized. Same usage and output as zoo.py, but needs ExecuTorch.

Integer kernels round differently from the float simulation that gives the expected answers, so check these with
`ptec verify`, which goes by signal to noise.
"""

from __future__ import annotations

import torch
from torch import nn

from executorch_fixtures import quantized, small_cnn
from zoo import Case, Registry, main, vision


def case_of(module: nn.Module, example: torch.Tensor, **options) -> Case:
    fixture = quantized(module, (example,), **options)
    return Case(fixture.module, fixture.calls)


def two_layers() -> nn.Module:
    return nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.Linear(64, 8))


PT2E: Registry = {
    "static_cnn": lambda: case_of(small_cnn(), torch.randn(1, 3, 8, 8)),
    "static_linear": lambda: case_of(two_layers(), torch.randn(3, 32)),
    "dynamic_linear": lambda: case_of(two_layers(), torch.randn(3, 32), is_dynamic=True),
    "mobilenet_v2": lambda: case_of(vision("mobilenet_v2").module, torch.randn(1, 3, 224, 224)),
}

if __name__ == "__main__":
    main(PT2E)
