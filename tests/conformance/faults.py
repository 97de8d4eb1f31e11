#!/usr/bin/env python3
"""Small models on which a converter can be silently wrong although it passes on random normal inputs.

Same usage and output as zoo.py. Each case stands for a kind of fault.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn, randn
from torch.export import Dim

from pitfalls import Inline, once
from zoo import Case, Registry, main


def guarded(holds: Callable[[int], bool], good: list[int], bad: list[int], *, strict: bool = False) -> Case:
    """The export sees only the branch for widths at which `holds` is true."""
    module = Inline(lambda m, x: x.cos() if holds(x.shape[1]) else x.abs())
    calls, beyond = ([(randn(2, width),) for width in widths] for widths in (good, bad))
    return Case(module, calls, {"inputs": ({1: Dim.AUTO(max=40)},)}, strict=strict, beyond=beyond)


def write_through_views(m: nn.Module, x: Tensor) -> tuple[Tensor, Tensor]:
    square, row = x + 1, x[0] + 2
    torch.einsum("ij->ji", square)[0].mul_(3)
    torch.meshgrid(row, row, indexing="ij")[0][1, 0].sub_(5)
    return square, row


def write_through_reshape(m: nn.Module, x: Tensor) -> Tensor:
    y = x + 1
    y.reshape(-1, 6)[0].neg_()
    return y


def twin_layers() -> Case:
    """Layers that differ only in their bias or, once quantized, in their scales. Each needs its own packed weights."""
    layers = nn.ModuleList(nn.Linear(64, 64) for _ in range(3))
    layers[1].weight.data = layers[0].weight.data.clone()
    layers[2].weight.data = layers[0].weight.data / 8
    return once(lambda m, x: tuple(layer(x) for layer in m.layers), randn(16, 64), layers=layers)


def unpacked_constants() -> Case:
    """Constants that a delegate reads at each call, rather than packing them at load."""

    def body(m: nn.Module, x: Tensor) -> Tensor:
        return torch.cat([m.act(m.conv(x)) * m.gate + m.shift, m.extra], 1).relu()

    constants = {"gate": randn(1, 6, 5, 5), "shift": randn(5), "extra": randn(1, 2, 5, 5)}
    return once(body, randn(1, 4, 5, 5), conv=nn.Conv2d(4, 6, 1), act=nn.PReLU(6), **constants)


def far_from_zero(*shape: int) -> Tensor:
    """Rows of -3 to 3 in turn, around a mean that float32 holds exactly."""
    return 30000 + (torch.arange(shape[-1]) % 7 - 3.0).expand(shape).contiguous()


def offset_layer_norm() -> Case:
    module = Inline(
        lambda m, x: torch.native_layer_norm(x, [7], m.weight, m.bias, 1e-5), weight=randn(7), bias=randn(7)
    )
    calls = [(far_from_zero(rows, 7),) for rows in (3, 1, 8)]
    return Case(module, calls, {"inputs": ({0: Dim("rows", min=1, max=8)},)})


def flat(*shape: int) -> Tensor:
    return torch.full(shape, 0.3)


def long_sums(m: nn.Module, x: Tensor) -> tuple[Tensor, ...]:
    return x.sum(), x.mean(1), x.T.mean(0), x.cumsum(1), x.norm(dim=1), (x[:, :30_000] + m.bump).softmax(1)


def hole_in_mask() -> Case:
    mask = torch.ones(1, 32, 20, 20)
    mask[..., 3:12, 7:16] = 0

    def body(m: nn.Module, x: Tensor) -> tuple[Tensor, Tensor]:
        counts = F.conv2d(x, m.ones)
        return counts > 0, counts == 288

    return once(body, mask, ones=torch.ones(16, 32, 3, 3))


def with_nan(x: Tensor) -> Tensor:
    x.view(-1)[x.numel() // 3] = torch.nan
    return x


FAULTS: Registry = {
    "strict_guard": lambda: guarded(lambda n: n % 3 == 1, [7, 10], [8, 9], strict=True),
    "guard_on_a_ratio": lambda: guarded(lambda n: int(n * 3 / 8) == 4, [12, 13], [10, 14]),
    "squeeze_of_one": lambda: Case(
        Inline(lambda m, x: x.squeeze().softmax(0)), [(randn(4, 3),)],
        {"inputs": ({0: Dim("rows", min=1, max=6)},)}, beyond=[(randn(1, 3),)],
    ),
    "write_through_views": lambda: once(write_through_views, randn(3, 3)),
    "write_through_reshape": lambda: Case(
        Inline(write_through_reshape), [(randn(4, 9, 2),)], {"inputs": ({0: Dim.AUTO(max=12)},)}
    ),
    "twin_layers": twin_layers,
    "unpacked_constants": unpacked_constants,
    "offset_layer_norm": offset_layer_norm,
    "offset_group_norm": lambda: once(lambda m, x: F.group_norm(x, 2), far_from_zero(1, 4, 4, 7)),
    "long_sums": lambda: once(long_sums, flat(2, 200_000), bump=F.one_hot(torch.tensor(0), 30_000).float()),
    "flat_image_means": lambda: once(
        lambda m, x: (x.mean((2, 3)), F.avg_pool2d(x, (300, 400)), F.adaptive_avg_pool2d(x, (1, 3))),
        flat(1, 2, 600, 800),
    ),
    "hole_in_mask": hole_in_mask,
    "rounding_by_shift": lambda: once(
        lambda m, x: (m.conv(x) + 2.0**24) - 2.0**24, 30 * randn(1, 3, 4, 4), conv=nn.Conv2d(3, 3, 1)
    ),
    "nan_through_extremes": lambda: replace(
        once(lambda m, x: (F.max_pool2d(x, 2), x.clamp(-1, 1), x.minimum(-x)), with_nan(randn(1, 4, 8, 8))),
        stock_fault="XNNPACK's minimum and maximum drop NaN",
    ),
    "nan_stays_local": lambda: once(
        lambda m, x: (torch.gradient(x, dim=3)[0], F.interpolate(x, (4, 3), mode="bilinear", antialias=True)),
        with_nan(randn(1, 2, 6, 6)),
    ),
    "subnormal_results": lambda: replace(
        once(lambda m, x: x.softmax(1).log(), torch.tensor([[1.0, -88.0, -89.0, 0.0]])),
        stock_fault="XNNPACK flushes subnormal numbers to zero",
    ),
}  # fmt: skip

if __name__ == "__main__":
    main(FAULTS)
