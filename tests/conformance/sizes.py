#!/usr/bin/env python3
"""Small models with sizes that may be 0, or that depend on the data. Same usage and output as zoo.py."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn, rand, randint, randn, tensor
from torch._higher_order_ops.map import map as map_over
from torch.export import Dim

from features import dynamic, rows
from pitfalls import Inline
from zoo import Case, Registry, enliven, main

N = Dim("n", max=16)


def empty_batch() -> Case:
    net = nn.Sequential(
        nn.Conv2d(3, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.ReLU6(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 3)
    )
    calls = [(randn(count, 3, 8, 8),) for count in (3, 0, 1, 16, 0)]
    return Case(enliven(net, randn(4, 3, 8, 8)), calls, ({0: N},))


def attend_to_cache(m: nn.Module, x: Tensor, cache: Tensor) -> tuple[Tensor, Tensor]:
    keys = torch.cat([cache, m.key(x)], 1)
    return F.scaled_dot_product_attention(m.query(x), keys, keys), keys


def empty_cache() -> Case:
    calls = [(randn(1, new, 4), randn(1, past, 4)) for new, past in [(3, 5), (4, 0), (1, 0), (1, 16)]]
    dims = {1: Dim("new", max=8)}, {1: N}
    return dynamic(attend_to_cache, calls, *dims, key=nn.Linear(4, 4), query=nn.Linear(4, 4))


def with_empty_call_beyond(case: Case) -> Case:
    case.beyond = rows(0)
    return case


def head_after_threshold() -> Case:
    """The second output is computed after the count is known too, and is never empty."""

    def classify(m: nn.Module, features: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        sure = features[scores > 0.5]
        hidden = m.hidden(sure).relu()
        summary = m.hidden(features).tanh()
        return m.classes(hidden + summary[0]).softmax(1), summary, hidden.T @ hidden

    calls = [(randn(12, 4), rand(12) + shift) for shift in (0, -1, 1, -1)]
    return Case(Inline(classify, hidden=nn.Linear(4, 8), classes=nn.Linear(8, 3)), calls)


def few_of_many() -> Case:
    """Planned for all 100,000 elements, the table of pairs would take 40 GB."""

    def pairs(m: nn.Module, x: Tensor) -> Tensor:
        peaks = x[x > 4]
        torch._check(peaks.shape[0] <= 16)
        return peaks[:, None] - peaks

    return Case(Inline(pairs), [(randn(100_000),), (rand(100_000),)])


def repeat_with_bound(m: nn.Module, x: Tensor, durations: Tensor) -> Tensor:
    frames = x.repeat_interleave(durations, dim=1)
    torch._check(frames.shape[1] <= 2000)
    return m.project(frames)


def durations(*lists: list[int]) -> list[tuple[Tensor, Tensor]]:
    return [(randn(1, 3, 4), tensor(counts)) for counts in lists]


def count_values(m: nn.Module, values: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
    return values.bincount(minlength=4), values.int().bincount(weights), values.bincount(weights.half(), 2)


def split_at(m: nn.Module, x: Tensor, positions: Tensor) -> list[Tensor]:
    return [part * 2 for part in (*x.tensor_split(positions, 1), *x.tensor_split(tensor(2)))]


def slice_at_item(m: nn.Module, x: Tensor, position: Tensor) -> tuple[Tensor, ...]:
    k = position.item()
    return x[k:] + 1, x[:, :k] + 1, x[k : k + 2].sum(0), x.select(0, k) + 1


SIZES: Registry = {
    "empty_batch": empty_batch,
    "empty_cache": empty_cache,
    "map_over_plain_dim": lambda: dynamic(lambda m, x: map_over(torch.sin, x), rows(3, 1, 16), {0: N}),
    "empty_reduction": lambda: dynamic(lambda m, x: (x.exp().sum(0), x.mean(0)), rows(3, 0, 1), {0: N}),
    "empty_product": lambda: with_empty_call_beyond(dynamic(lambda m, x: x.T @ x, rows(3, 1), {0: N})),
    "size_of_slice_at_no_rows": lambda: with_empty_call_beyond(
        dynamic(lambda m, x: ((x[:1] * x).sum(0), torch.ones(2) * len(x[:1])), rows(3, 1), {0: N})
    ),
    "head_after_threshold": head_after_threshold,
    "few_of_many": few_of_many,
    "repeat_with_bound": lambda: Case(
        Inline(repeat_with_bound, project=nn.Linear(4, 4)),
        durations([2, 0, 3], [0, 0, 0], [1000, 999, 1]),
    ),
    "repeat_without_bound": lambda: Case(
        Inline(lambda m, x, counts: (x.repeat_interleave(counts, 1), torch.repeat_interleave(counts.int()))),
        durations([2, 0, 3], [0, 0, 0], [1000, 20, 4]),
        beyond=durations([5000, 0, 1]),
    ),
    "bincount": lambda: Case(
        Inline(count_values),
        [(randint(high, (9,)), randn(9)) for high in (6, 1, 50_000)],
        beyond=[(torch.full((9,), 100_000), randn(9))],
    ),
    "bincount_of_selection": lambda: Case(
        Inline(lambda m, x: x[x > 2].bincount()), [(tensor([5, 1, 5, 3]),), (tensor([0, 1, -7, 2]),)]
    ),
    "scan_of_selection": lambda: Case(
        Inline(lambda m, x: x[x > 0].logcumsumexp(0)), [(randn(300) + shift,) for shift in (0, -9, 9)]
    ),
    "slice_at_item": lambda: Case(Inline(slice_at_item), [(randn(5, 3), tensor(k)) for k in (2, 0, 4, -1, -5)]),
    "split_at_tensor": lambda: Case(
        Inline(split_at), [(randn(2, 7), tensor(positions)) for positions in ([2, 5], [0, 9], [-2, 3], [-9, -1])]
    ),
}

if __name__ == "__main__":
    main(SIZES)
