#!/usr/bin/env python3
"""Export sweeps over the options of neural network layers, with fixed and with varying sizes.

    layers.py OUT [--decomposed] [NAME ...]

A sweep is one model with an output for each variant. NAME.dynamic is the same model with sizes that vary.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import Dim
from torch.nn import functional as F

from zoo import Case, Registry, enliven, main

Variant = Callable[[Tensor], Any]


class Variants(nn.Module):
    def __init__(self, variants: Iterable[Variant]) -> None:
        super().__init__()
        self.variants = list(variants)
        self.layers = nn.ModuleList(v for v in self.variants if isinstance(v, nn.Module))

    def forward(self, x: Tensor) -> list[Any]:
        return [variant(x) for variant in self.variants]


class Scale(nn.Module):
    def __init__(self, factor: float) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, x: Tensor) -> Tensor:
        return x * self.factor


@dataclass
class Sweep:
    variants: Callable[[], Iterable[Variant]]
    shape: Sequence[int]
    other_shapes: Sequence[Sequence[int]] = ()  # Dims vary between the sizes that these and `shape` have.

    def case(self, dynamic: bool) -> Case:
        shapes = [self.shape, *self.other_shapes] if dynamic else [self.shape]
        sizes = enumerate(zip(*shapes, strict=True))
        dims = {d: Dim.DYNAMIC(min=min(n), max=max(n)) for d, n in sizes if len(set(n)) > 1}
        module = enliven(Variants(self.variants()), torch.randn(*self.shape))
        return Case(module, [(torch.randn(*shape),) for shape in shapes], (dims,) if dynamic else None)


def convolutions(count: int) -> Iterable[Variant]:
    plain, transposed = getattr(nn, f"Conv{count}d"), getattr(nn, f"ConvTranspose{count}d")
    uneven = (3, 2, 1)[:count]
    yield plain(4, 6, 1)
    yield plain(4, 6, uneven, stride=uneven[::-1], padding=1, groups=2)
    yield plain(4, 8, 3, dilation=2, padding=2, groups=4, bias=False)
    yield plain(4, 4, 2, padding="same")
    yield plain(4, 4, uneven, padding="same", dilation=3, groups=4)
    for mode in ("reflect", "replicate", "circular"):
        yield plain(4, 2, 3, padding=1, padding_mode=mode)
    yield transposed(4, 3, 2, stride=2)
    yield transposed(4, 6, 3, stride=2, padding=1, output_padding=1, groups=2)
    yield transposed(4, 4, uneven, stride=uneven[::-1], dilation=2, groups=4, bias=False)
    yield transposed(4, 2, 3, dilation=3, output_padding=2, padding=2)


def pools(count: int) -> Iterable[Variant]:
    def pool(kind: str, *args: Any, **options: Any) -> Variant:
        return getattr(nn, f"{kind}Pool{count}d")(*args, **options)

    for ceil_mode in (False, True):
        yield pool("Max", 3, 2, 1, ceil_mode=ceil_mode)
        yield pool("Max", 2, 3, 1, dilation=2, ceil_mode=ceil_mode, return_indices=True)
        for counts_padding in (False, True):
            yield pool("Avg", 3, 2, 1, ceil_mode, counts_padding)
    yield pool("Max", 1, 2)
    yield pool("Avg", 2)
    yield pool("LP", 2, 2)
    if count > 1:
        yield pool("Avg", 3, 2, 1, divisor_override=5)
    for size in (1, 2, 3, (5, 1, 4)[:count]):
        yield pool("AdaptiveAvg", size)
        yield pool("AdaptiveMax", size, return_indices=True)


def resizes(count: int, *modes: str, antialias: bool = False) -> Iterable[Variant]:
    targets = [{"size": size[:count]} for size in [(1, 1, 1), (3, 5, 2), (22, 14, 10)]]
    factors = [{"scale_factor": factor} for factor in (0.5, 0.7, 1.5, 2.0, 2.1)]
    if count == 2:  # PyTorch's own decompositions of the others disagree with eager when a factor changes no size.
        factors.append({"scale_factor": 1.05})
    for mode, options in product(modes, targets + factors):
        for corners in [None] if mode.startswith("nearest") else [False, True]:
            yield partial(F.interpolate, mode=mode, align_corners=corners, antialias=antialias, **options)


def grids(count: int) -> Iterable[Variant]:
    def sample(x: Tensor, mode: str, padding: str, corners: bool) -> Tensor:
        return F.grid_sample(x, 1.5 * x.movedim(1, -1)[..., :count], mode, padding, corners)

    def affine(x: Tensor, corners: bool) -> Tensor:
        theta = x[:, :count, : count + 1].flatten(3)[..., 0]
        return F.affine_grid(theta, [x.shape[0], 1, 5, 2, 3][: count + 2], corners)

    modes = ["bilinear", "nearest"] + ["bicubic"] * (count == 2)
    for mode, padding, corners in product(modes, ("zeros", "border", "reflection"), (False, True)):
        yield partial(sample, mode=mode, padding=padding, corners=corners)
    yield from (partial(affine, corners=corners) for corners in (False, True))


def paddings() -> Iterable[Variant]:
    for mode, amounts in product(("constant", "reflect", "replicate", "circular"), [(2, 1, 0, 3), (-1, 2, 3, -2)]):
        yield partial(F.pad, pad=amounts, mode=mode)
    yield partial(F.pad, pad=(0, 0, 0, 0, 1, 2), value=-torch.inf)


def patches() -> Iterable[Variant]:
    window = {"kernel_size": (3, 2), "dilation": (1, 2), "padding": (1, 2), "stride": (2, 1)}
    yield nn.Unfold(**window)
    yield lambda x: F.fold(F.unfold(x, **window), x.shape[2:], **window)
    yield nn.PixelShuffle(2)
    yield lambda x: F.pixel_unshuffle(x.repeat(1, 1, 3, 3), 3)
    yield nn.ChannelShuffle(2)
    yield lambda x: F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2, output_size=x.shape)


def norms() -> Iterable[Variant]:
    yield from (nn.BatchNorm2d(4), nn.BatchNorm2d(4, affine=False), nn.BatchNorm2d(4, track_running_stats=False))
    yield from (nn.InstanceNorm2d(4), nn.InstanceNorm2d(4, affine=True, track_running_stats=True))
    yield from (nn.GroupNorm(1, 4), nn.GroupNorm(2, 4), nn.LocalResponseNorm(3), nn.Softmax2d(), nn.LogSoftmax(0))
    yield from (F.normalize, lambda x: F.layer_norm(x, x.shape[2:]), lambda x: F.rms_norm(x, x.shape[3:]))
    yield nn.utils.parametrizations.weight_norm(nn.Conv2d(4, 3, 3))
    yield nn.utils.parametrizations.spectral_norm(nn.Conv2d(4, 3, 3))
    # A mean far from zero ruins a variance that is computed from the sum of squares.
    yield from (lambda x: F.group_norm(x + 100, 2), lambda x: F.instance_norm(x + 100))


def activations() -> Iterable[Variant]:
    names = """CELU ELU GELU GLU Hardshrink Hardsigmoid Hardswish Hardtanh LeakyReLU LogSigmoid Mish PReLU RReLU ReLU6
               SELU SiLU Sigmoid Softplus Softshrink Softsign Tanh Tanhshrink"""
    for name, scale in product(names.split(), (1, 200)):
        yield nn.Sequential(Scale(scale), getattr(nn, name)())


def recurrences() -> Iterable[Variant]:
    yield nn.LSTM(4, 5, num_layers=2, bidirectional=True)
    yield nn.LSTM(4, 5, bias=False)
    yield nn.LSTM(4, 5, proj_size=3)
    yield nn.GRU(4, 3, bidirectional=True)
    yield nn.RNN(4, 3, num_layers=2, nonlinearity="relu")


def cells() -> Iterable[Variant]:
    return nn.LSTMCell(4, 5), nn.GRUCell(4, 5), nn.RNNCell(4, 5), nn.RNNCell(4, 5, False, "relu")


def distances() -> Iterable[Variant]:
    for p in (0, 1, 1.5, 2, torch.inf):
        yield lambda x, p=p: torch.cdist(x, x[:1].flip(2), p)
        yield lambda x, p=p: F.pdist(x[0], p)
    yield lambda x: F.cosine_similarity(x[:, None], x[:1, :, :1], -1)


def transforms() -> Iterable[Variant]:
    def as_real(z: Tensor) -> Tensor:
        return torch.view_as_real(z.resolve_conj()) if z.is_complex() else z

    def transform(x: Tensor, name: str, **options: Any) -> Tensor:
        takes_real = name.startswith(("rfft", "ihfft"))
        return as_real(getattr(torch.fft, name)(x if takes_real else torch.complex(x, x.cos()), **options))

    for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
        yield partial(transform, name=name)
        yield partial(transform, name=name, n=7, dim=2, norm="ortho")
        yield partial(transform, name=f"{name}2", s=(14, 5), norm="forward")
        yield partial(transform, name=f"{name}n", dim=(3, 1))


class Spectral(nn.Module):
    """Complex tensors as audio front ends, spectral filters and rotary embeddings use them."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("window", torch.hann_window(24))
        self.register_buffer("turns", torch.polar(torch.ones(9, 4), torch.randn(9, 4)).T)
        self.filter = nn.Parameter(torch.randn(17, 1, 2))

    def forward(self, x: Tensor) -> list[Tensor]:
        z = torch.stft(x, 32, 8, 24, self.window, return_complex=True)
        filtered = z * torch.view_as_complex(self.filter) / (z.conj() + 30) - 2 * z.real
        rotated = torch.view_as_complex(x[:, :32].contiguous().reshape(-1, 4, 4, 2)) * self.turns[:, 2:6].unsqueeze(0)
        joined = torch.cat([z, z.exp()], 1).transpose(1, 2)[:, 1:].sum(1)
        results = [z.abs() ** 2, z.angle().cos(), filtered.imag, torch.view_as_real(rotated).flatten(2), joined.real]
        return [*results, torch.fft.irfft(z, dim=1)]


LINE, PLANE, VOLUME = (2, 4, 11), (2, 4, 11, 8), (2, 4, 7, 6, 8)
LINES, PLANES, VOLUMES = [(3, 4, 8), (2, 4, 30)], [(3, 4, 8, 13), (2, 4, 30, 7)], [(3, 4, 9, 7, 6), (2, 4, 6, 9, 11)]

SWEEPS = {
    "conv1d": Sweep(partial(convolutions, 1), LINE, LINES),
    "conv2d": Sweep(partial(convolutions, 2), PLANE, PLANES),
    "conv3d": Sweep(partial(convolutions, 3), VOLUME, VOLUMES),
    # The exporter holds a pool's sizes to their remainders in the example.
    "pool1d": Sweep(partial(pools, 1), LINE),
    "pool2d": Sweep(partial(pools, 2), PLANE, [(3, 4, 17, 14), (2, 4, 29, 8)]),
    "pool3d": Sweep(partial(pools, 3), VOLUME, [(3, 4, 13, 12, 14)]),
    "resize1d": Sweep(partial(resizes, 1, "nearest", "nearest-exact", "linear"), LINE, LINES),
    "resize2d": Sweep(partial(resizes, 2, "nearest", "nearest-exact", "bilinear", "bicubic"), PLANE, PLANES),
    "resize2d_large": Sweep(partial(resizes, 2, "nearest", "nearest-exact"), (1, 1, 7, 150)),
    "resize3d": Sweep(partial(resizes, 3, "nearest", "nearest-exact", "trilinear"), VOLUME, VOLUMES),
    "antialias": Sweep(partial(resizes, 2, "bilinear", "bicubic", antialias=True), PLANE, PLANES),
    "grid2d": Sweep(partial(grids, 2), PLANE, PLANES),
    "grid3d": Sweep(partial(grids, 3), VOLUME, VOLUMES),
    "padding": Sweep(paddings, PLANE, PLANES),
    "patches": Sweep(patches, PLANE, PLANES),
    "norms": Sweep(norms, PLANE, PLANES),
    "activations": Sweep(activations, (5, 40)),
    "recurrences": Sweep(recurrences, (6, 2, 4), [(6, 3, 4)]),
    "long_recurrences": Sweep(lambda: [nn.RNN(4, 3, bidirectional=True)], (130, 1, 4)),
    "cells": Sweep(cells, (3, 4), [(7, 4)]),
    "transforms": Sweep(transforms, PLANE, [(3, 4, 11, 8)]),
    "spectral": Sweep(lambda: [Spectral()], (2, 100), [(3, 64), (2, 333)]),
    "distances": Sweep(distances, (2, 5, 3), [(3, 9, 3)]),
}

MODELS: Registry = {name: partial(sweep.case, False) for name, sweep in SWEEPS.items()} | {
    f"{name}.dynamic": partial(sweep.case, True) for name, sweep in SWEEPS.items() if sweep.other_shapes
}

if __name__ == "__main__":
    main(MODELS)
