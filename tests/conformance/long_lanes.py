#!/usr/bin/env python3
"""Operators on tensors that are long enough for the blocks, vectors and radix passes of their kernels.

Same usage and output as zoo.py.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf, nan
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn, rand, randint, randn
from torch.export import Dim

from pitfalls import Inline, once
from zoo import Case, Registry, main

DTYPES = [torch.float32, torch.float64, torch.float16, torch.int64, torch.int8, torch.bool]


def tied(*sizes: int) -> Tensor:
    return (randn(sizes) * 30).round() / 4


def awkward(*sizes: int) -> Tensor:
    """Ties, both zeros and both infinities, and NaNs in the first row."""
    x = tied(*sizes)
    for value in [0.0, -0.0, inf, -inf]:
        x[rand(sizes) < 0.02] = value
    x[0, 5::7] = nan
    return x


def of_any_length(body: Callable[[Tensor], Any], make: Callable[..., Tensor]) -> Case:
    calls = [(make(3, length),) for length in [300, 20, 70, 700]]
    return Case(Inline(lambda m, x: body(x)), calls, {"inputs": ({1: Dim("n", min=20, max=700)},)})


def sorts(m: nn.Module, *tensors: Tensor) -> list[Tensor]:
    return [part for x in tensors for down in [False, True] for part in x.sort(stable=True, descending=down)]


def ranks(x: Tensor) -> list[Tensor]:
    return [*x.median(1), *x.nanmedian(1), x.median(), x.kthvalue(17).values, x.topk(9).values, *x.T.median(0)]


def scans(x: Tensor) -> list[Tensor]:
    near_one = 1 + x.nan_to_num(0, 0, 0) / 1000
    return [*x.cummax(1), *x.cummin(0), x.logcumsumexp(1), near_one.cumprod(1), near_one.cumprod(0), near_one.cumsum(1)]


def reductions(m: nn.Module, x: Tensor) -> list[Tensor]:
    choices = [[0], [1], [3], [0, 2], [1, 3], [0, 1, 3], [0, 2, 3], [0, 1, 2, 3]]
    reducers: list[Callable[..., Tensor]] = [torch.sum, torch.nansum, torch.mean, torch.amax]
    reducers += [lambda x, dims: torch.linalg.vector_norm(x, dim=dims), lambda x, dims: (x > 2).any(dims)]
    return [reduce(x, dims) for reduce in reducers for dims in choices]


def extremes(m: nn.Module, x: Tensor) -> list[Tensor]:
    return [*x.max(0), *x.min(1), x.argmax(), x[1:].argmin(), x.amax(0), x.amin(1)]


def broadcasts(m: nn.Module, x: Tensor) -> list[Tensor]:
    others = [x[0], x[:, :1], x[:, :, :1], x[:1, :, :1], x[0, 0], x[:, :1, :1]]
    return [torch.where(x < other.flip(0), other, x.int()) for other in others]


def scatters(m: nn.Module, x: Tensor, index: Tensor, source: Tensor) -> list[Tensor]:
    rows = index[:, :1].expand_as(source)
    results = [x.scatter_add(0, rows, source), x.scatter_add(0, index, source), x.gather(0, index)]
    for how in ["sum", "prod", "mean", "amax", "amin"]:
        results.append(x.scatter_reduce(0, index, source, how))
        results.append(x.scatter_reduce(0, rows, source, how, include_self=False))
    return [*results, x.T.index_reduce(1, index[:, 0], source.T, "mean"), x[:, index[0]], x[index, index]]


def searches(m: nn.Module, x: Tensor, known: Tensor) -> list[Tensor]:
    numbers, ordered = x.nan_to_num(), known[1].sort().values
    return [
        torch.isin(x, known),
        torch.isin(x, known[0, :6], invert=True),
        torch.isin(numbers.clamp(-99, 99).long(), known[1, :50].clamp(-99, 99).int()),
        torch.searchsorted(ordered, x),
        torch.bucketize(x, ordered, right=True),
    ]


def bags() -> Case:
    def pool(m: nn.Module, indices: Tensor, offsets: Tensor, weights: Tensor) -> list[Tensor]:
        pooled = [F.embedding_bag(indices, m.table, offsets, mode=mode, padding_idx=3) for mode in ["mean", "max"]]
        return [*pooled, F.embedding_bag(indices, m.table, offsets, mode="sum", per_sample_weights=weights)]

    return once(pool, randint(9, (60,)), torch.tensor([0, 0, 7, 8, 40, 60]), randn(60), table=randn(9, 37))


def narrow_integers(m: nn.Module, a: Tensor, b: Tensor) -> list[Tensor]:
    """Sums and products wrap, and so does a number that the dtype cannot hold."""
    arithmetic = [a + b, a - b[0], a * b[:, :1], a.add(b, alpha=3), a + 200, 7 - a, a * 2**31, a + -1, -a, a.abs()]
    logic = [a & b, a | 129, a ^ b, ~a, a > 127, a <= b, a == b[0], a < b.long() + 1, a >= 100.5]
    choices = [a.maximum(b), a.minimum(b), a.clamp(3, 200), a.relu(), a.where(a < b, b), a.masked_fill(a > b, 255)]
    return [*arithmetic, *logic, *choices, a.amax(0), a.amin(1), a.max(), a.sum(1)]


def whole_range(dtype: torch.dtype) -> Tensor:
    lowest, highest = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    x = randint(lowest, highest, (3, 4200), dtype=dtype)
    x[:, ::11], x[1, ::7] = lowest, highest
    return x


def outer_softmaxes(m: nn.Module, x: Tensor) -> list[Tensor]:
    parts = [x, x[:, :9], x[:, :7], x.view(3, 3, 300), x.double()]
    return [softmax(part, -2) for part in parts for softmax in [F.softmax, F.log_softmax]]


def masked_scores() -> Tensor:
    x = 40 * randn(9, 300)
    x[1:, 0], x[0, 1], x[:, 2], x[4, 3], x[8, 4], x[0, 5] = -inf, -inf, -inf, inf, nan, nan
    return x


def crosses(m: nn.Module, a: Tensor, b: Tensor) -> list[Tensor]:
    pairs = [(a, b), (a[:, :1], b), (a.int(), b.int()), (a.double(), b[:, :1].double())]
    return [torch.linalg.cross(*pair, dim=dim) for pair in pairs for dim in [0, -1]]


def distances(m: nn.Module, a: Tensor, b: Tensor) -> list[Tensor]:
    pairs = [(a, b), (a, b[:3]), (a[:, :2], b)]
    return [result for p in [0, 1, 2, 3, inf] for result in [F.pdist(b, p), *(torch.cdist(*pair, p) for pair in pairs)]]


def grid_samples(m: nn.Module, x: Tensor, grid: Tensor) -> list[Tensor]:
    return [F.grid_sample(x, grid, mode, align_corners=False) for mode in ["nearest", "bilinear", "bicubic"]]


LONG_LANES: Registry = {
    "sorts": lambda: once(sorts, awkward(3, 200), randint(-(2**62), 2**62, (300,)), *(tied(90).to(t) for t in DTYPES)),
    "ranks": lambda: of_any_length(ranks, awkward),
    "modes": lambda: of_any_length(lambda x: [x.mode().values, x.quantile(0.3, 1), x.long().mode().values], tied),
    "uniques": lambda: once(lambda m, x: x.unique(return_inverse=True, return_counts=True), tied(5, 80)),
    "scans": lambda: of_any_length(scans, awkward),
    "reductions": lambda: once(reductions, randn(3, 5, 2, 37)),
    "short_row_reductions": lambda: once(lambda m, x: [x.sum(1), x.amin(1), (x > 2).any(1)], randn(2, 83, 3)),
    "extremes": lambda: once(extremes, awkward(9, 2100)),
    "short_row_broadcasts": lambda: once(broadcasts, tied(3, 200, 5)),
    "long_row_broadcasts": lambda: once(broadcasts, tied(2, 3, 600)),
    "bytes": lambda: once(narrow_integers, whole_range(torch.uint8), whole_range(torch.uint8)),
    "int32": lambda: once(narrow_integers, whole_range(torch.int32), whole_range(torch.int32)),
    "outer_softmaxes": lambda: once(outer_softmaxes, masked_scores()),
    "crosses": lambda: once(crosses, tied(3, 50, 3), tied(3, 50, 3)),
    "scatters": lambda: once(scatters, randn(30, 37), randint(30, (50, 37)), randn(50, 37)),
    "searches": lambda: once(searches, awkward(3, 200), awkward(2, 60)),
    "masks": lambda: once(lambda m, x: [(x > 1).nonzero(), x[x < 0], x.masked_select(x[0] > 0)], randn(3, 4, 50)),
    "bags": bags,
    "grid_samples": lambda: once(grid_samples, randn(2, 3, 9, 11), rand(2, 10, 15, 2) * 2.4 - 1.2),
    "distances": lambda: once(distances, randn(2, 35, 260), randn(40, 260)),
}

if __name__ == "__main__":
    main(LONG_LANES)
