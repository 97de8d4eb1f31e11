#!/usr/bin/env python3
"""Models that PyTorch's own PT2E flow has quantized. Same usage and output as zoo.py, but needs ExecuTorch.

With fixed grids, integer kernels round a tie differently from the float simulation that gives the expected answers, so
check the static cases with `ptec verify`, which goes by signal to noise. The dynamic ones pass check.py.
"""

from __future__ import annotations

import torch
import torch.ao.quantization.fx._decomposed
from torch import nn

from executorch_fixtures import quantized, small_cnn
from zoo import Case, Registry, main, vision


def case_of(module: nn.Module, example: torch.Tensor, **options) -> Case:
    fixture = quantized(module, (example,), **options)
    return Case(fixture.module, fixture.calls)


def two_layers() -> nn.Module:
    return nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.Linear(64, 8))


def uneven_rows(*sizes: int) -> torch.Tensor:
    """Rows of very different ranges, on which a scale for each row gives other answers than one for all."""
    return torch.randn(*sizes) * torch.logspace(-2, 0, sizes[0]).view(-1, *[1] * (len(sizes) - 1))


class PerToken(nn.Module):
    """Group-wise int4 weights, and a grid for each row of the input."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("steps", torch.randint(-8, 8, (16, 64), dtype=torch.int8))
        self.register_buffer("scales", (torch.rand(16, 2) + 0.5).bfloat16().float())

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        ops = torch.ops.quantized_decomposed
        grid = (*ops.choose_qparams_per_token_asymmetric(x, torch.int8), -128, 127, torch.int8)
        rounded = ops.dequantize_per_token(ops.quantize_per_token(x, *grid), *grid, torch.float32)
        weight = ops.dequantize_per_channel_group(self.steps, self.scales, None, -8, 7, torch.int8, 32, x.dtype)
        return nn.functional.linear(rounded, weight)


PT2E: Registry = {
    "static_cnn": lambda: case_of(small_cnn(), torch.randn(1, 3, 8, 8)),
    "static_linear": lambda: case_of(two_layers(), torch.randn(3, 32)),
    "dynamic_linear": lambda: case_of(two_layers(), torch.randn(3, 32), is_dynamic=True),
    "dynamic_uneven": lambda: case_of(two_layers(), uneven_rows(4, 3, 32), is_dynamic=True),
    "dynamic_below_eps": lambda: case_of(nn.Linear(32, 8, bias=False), 1e-3 * torch.randn(3, 32), is_dynamic=True),
    "dynamic_conv": lambda: case_of(nn.Conv2d(3, 8, 3, padding=1), uneven_rows(2, 3, 8, 8), is_dynamic=True),
    "dynamic_per_token": lambda: Case(PerToken(), [(uneven_rows(5, 64),), (1e-6 * torch.randn(5, 64),)]),
    "mobilenet_v2": lambda: case_of(vision("mobilenet_v2").module, torch.randn(1, 3, 224, 224)),
}

if __name__ == "__main__":
    main(PT2E)
