#!/usr/bin/env python3
"""Operators that few models use, and training behavior that a model keeps on purpose. Usage and output as in zoo.py."""

from __future__ import annotations

from math import inf, nan

import torch
import torch.nn.functional as F
from torch import Tensor, nn, rand, randn
from torch.export import Dim
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from pitfalls import Inline, once
from zoo import Case, Registry, main

DRAWS = 20000


def matrix_exponential() -> Case:
    """Rotations by small and large angles in one batch, so that each needs its own number of squarings."""
    noise = randn(4, 5, 5, dtype=torch.float64)
    skew = (noise - noise.mT) * torch.tensor([0, 1e-3, 1, 300]).view(4, 1, 1)
    return Case(Inline(lambda m, a: torch.matrix_exp(a)), [(skew,), (noise,), (noise.triu(1) * 20,), (noise / 100,)])


def histograms() -> Case:
    """Tenths lie on the edges, where the last bit decides the bin."""

    def count(m: nn.Module, x: Tensor) -> tuple[Tensor, ...]:
        fixed = torch.histogram(x, 30, range=(-1.0, 2.0))
        return *fixed, *torch.histogram(x, 7), torch.histogramdd(x.view(-1, 2), [10, 3]).hist

    tenths = torch.arange(-20, 40) / 10
    return Case(Inline(count), [(tenths,), (randn(60),), (torch.ones(60),), (tenths * 1e30,)])


def reduce_segments(m: nn.Module, x: Tensor, lengths: Tensor) -> list[Tensor]:
    return [torch.segment_reduce(x, how, lengths=lengths) for how in ("sum", "mean", "prod", "max", "min")]


def segments_with_nan() -> Case:
    x = torch.tensor([[nan, 1], [2, inf], [-inf, 3], [4, 5], [6, 7]])
    calls = [(x, torch.tensor([0, 2, 2, 1]))]
    return Case(Inline(reduce_segments), calls, stock_fault="XNNPACK's maximum of NaN is a number")


def fractional_pool() -> Case:
    def pool(m: nn.Module, x: Tensor, samples: Tensor) -> tuple[Tensor, Tensor]:
        return F.fractional_max_pool2d(x, (3, 2), (5, 7), return_indices=True, _random_samples=samples)

    calls = [(randn(n, 3, 12, 17).round(), rand(n, 3, 2)) for n in (2, 4)]
    n = Dim("n", min=2, max=4)
    return Case(Inline(pool), calls, {"inputs": ({0: n}, {0: n})})


def padded_sequences() -> Case:
    """What docs/operators.md advises in place of packed sequences, against PyTorch's answers for packed ones."""

    def by_packing(m: nn.Module, x: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        packed = pack_padded_sequence(x, lengths)
        outputs, (last, _) = m.lstm(packed)
        return packed.data, pad_packed_sequence(outputs, total_length=len(x))[0], last[-1]

    def by_masking(m: nn.Module, x: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        valid = torch.arange(x.shape[0])[:, None] < lengths
        outputs = m.lstm(x)[0] * valid[..., None]
        return x[valid], outputs, outputs[lengths - 1, torch.arange(x.shape[1])]

    def either(m: nn.Module, x: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        return (by_masking if torch.compiler.is_exporting() else by_packing)(m, x, lengths)

    calls = [(randn(5, 3, 2), torch.tensor(lengths)) for lengths in ([5, 3, 2], [4, 1, 1])]
    return Case(Inline(either, lstm=nn.LSTM(2, 4, num_layers=2)).eval(), calls)


def is_near(x: Tensor, wanted: float) -> Tensor:
    """Whether the mean is within about six deviations. It does not depend on which numbers were drawn."""
    return (x.mean() - wanted).abs() < 6 * x.std() / DRAWS**0.5


class Prenet(nn.Module):
    """Tacotron's decoder keeps its dropout on."""

    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.tensor(3.0))

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        ones = torch.ones_like(x)
        dropped = F.dropout(ones * self.scale, 0.25, training=True)
        planes = F.dropout2d(ones.view(1, -1, 1, 1).repeat(1, 1, 2, 2), 0.75, training=True)
        in_place = ones.clone()
        F.dropout(in_place, 0.5, training=True, inplace=True)
        # The result is a tensor of its own, so this write must not reach `ones`.
        F.dropout(ones, 0.5, training=True).zero_()
        alpha = F.alpha_dropout(x, 0.3, training=True)
        slopes = -F.rrelu(-ones, 0.1, 0.5, training=True)
        extremes = [value for y in (dropped, planes, in_place, ones) for value in y.aminmax()]
        means = [is_near(dropped, 3), is_near(planes, 1), is_near(alpha, 0), is_near(alpha**2, 1), is_near(slopes, 0.3)]
        whole_planes = (planes.amin((2, 3)) == planes.amax((2, 3))).all()
        return torch.stack(extremes), torch.stack(means), whole_planes, (slopes >= 0.1).all() & (slopes <= 0.5).all()


def attention_with_dropout() -> Case:
    """Over many draws, the mean is the attention without dropout."""

    def attend(m: nn.Module, query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        repeated = [x.expand(DRAWS, -1, -1, -1) for x in (query, key, value)]
        draws = F.scaled_dot_product_attention(*repeated, dropout_p=0.3, is_causal=True, enable_gqa=True)
        exact = F.scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)
        return (draws.mean(0) - exact).abs() < 6 * draws.std(0) / DRAWS**0.5, draws.std(0) > 0

    return once(attend, randn(1, 4, 2, 2), randn(1, 2, 3, 2), randn(1, 2, 3, 2))


class AdaptingNorm(nn.Module):
    """Follows the statistics of the data that it meets after it is deployed."""

    def __init__(self) -> None:
        super().__init__()
        self.mean, self.variance = nn.Buffer(torch.zeros(3)), nn.Buffer(torch.ones(3))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        by_batch = F.batch_norm(x, self.mean, self.variance, training=True, momentum=0.3)
        return by_batch, F.batch_norm(x, self.mean, self.variance)


def statistics_as_inputs(m: nn.Module, x: Tensor, mean: Tensor, variance: Tensor) -> tuple[Tensor, ...]:
    mean, variance = mean.clone(), variance.clone()
    return F.instance_norm(x, mean, variance, momentum=0.3), mean, variance


RARE_OPERATORS: Registry = {
    "matrix_exponential": matrix_exponential,
    "histograms": histograms,
    "segments": lambda: once(reduce_segments, randn(5, 2), torch.tensor([2, 0, 3, 0])),
    "segments_with_nan": segments_with_nan,
    "fractional_pool": fractional_pool,
    "padded_sequences": padded_sequences,
    "dropout_kept_on": lambda: Case(Prenet().eval(), [(torch.special.ndtri((torch.arange(DRAWS) + 0.5) / DRAWS),)]),
    "attention_with_dropout": attention_with_dropout,
    "adapting_norm": lambda: Case(AdaptingNorm().eval(), [(randn(4, 3, 2) + shift,) for shift in (1, 2, 3)]),
    "statistics_as_inputs": lambda: once(statistics_as_inputs, randn(2, 3, 5), randn(3), rand(3)),
}

if __name__ == "__main__":
    main(RARE_OPERATORS)
