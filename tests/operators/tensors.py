"""Small seeded tensors for the recipes, and the variants that are derived from each recipe."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch

DTYPES = {
    "f32": torch.float32,
    "f64": torch.float64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "i64": torch.int64,
    "i32": torch.int32,
    "i16": torch.int16,
    "i8": torch.int8,
    "u8": torch.uint8,
    "bool": torch.bool,
}
VARIANTS = ["f64", "f16", "bf16", "i64", "i32", "i8", "u8", "bool", "large", "mixed", "extreme", "rank0", "empty"]
EXTREMES = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0]


@dataclass(frozen=True)
class Spec:
    """A tensor to be drawn. Only `data` changes its dtype or takes extreme values in a variant."""

    shape: tuple[int, ...]
    choices: tuple[float, ...]
    dtype: torch.dtype = torch.float32
    data: bool = True
    shuffled: bool = True
    then: Callable[[torch.Tensor], torch.Tensor] = lambda tensor: tensor

    def reshaped(self, *shape: int) -> Spec:
        return replace(self, shape=shape)

    def draw(self, chance: random.Random, variant: str, position: int) -> torch.Tensor:
        shape = {"rank0": (), "empty": (0, *self.shape[1:]) if self.shape else ()}.get(variant, self.shape)
        count = math.prod(shape)
        pool = list(self.choices) * (count // len(self.choices) + 1)
        # Distinct where possible, because PyTorch leaves the order of ties open.
        values = chance.sample(pool, count) if self.shuffled else pool[:count]
        if variant == "extreme" and self.data and self.dtype.is_floating_point:
            for at in chance.sample(range(count), min(count, max(count // 2, 1), 4)):
                values[at] = chance.choice(EXTREMES)
        tensor = self.then(torch.tensor(values, dtype=self.dtype).reshape(shape))
        if variant == "large" and self.data:  # More digits than float64 holds.
            return recast(tensor, torch.int64) * (2**52 + 1)
        if variant == "mixed":
            variant = "i32" if position == 0 else "f32"
        return recast(tensor, DTYPES[variant]) if self.data and variant in DTYPES else tensor


def recast(tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    if dtype == torch.bool:
        return tensor > 0
    if dtype == torch.float64:  # More digits than float32 holds.
        return (tensor.double() * 1.0000001).round(decimals=11)
    whole = tensor.is_floating_point() and not dtype.is_floating_point
    return (tensor * 8).long().to(dtype) if whole else tensor.to(dtype)


def eighths(low: int, high: int) -> tuple[float, ...]:
    return tuple(i / 8 for i in range(low, high + 1) if i)


def real(*shape: int) -> Spec:
    return Spec(shape, eighths(-24, 24))


def positive(*shape: int) -> Spec:
    return Spec(shape, eighths(1, 40))


def chances(*shape: int) -> Spec:
    return Spec(shape, eighths(1, 7), data=False)


def whole(*shape: int) -> Spec:
    return Spec(shape, tuple(range(-3, 7)), torch.int64)


def tied(*shape: int) -> Spec:
    return Spec(shape, (-1, 0, 0.5, 2))


def index(limit: int, *shape: int, low: int = 0) -> Spec:
    return Spec(shape, tuple(range(low, limit)), torch.int64, data=False)


def mask(*shape: int) -> Spec:
    return Spec(shape, (False, True), torch.bool, data=False)


def given(values: Any, dtype: torch.dtype | None = None) -> Spec:
    tensor = torch.tensor(values, dtype=dtype)
    return Spec(tuple(tensor.shape), tuple(tensor.flatten().tolist()) or (0,), tensor.dtype, data=False, shuffled=False)


def invertible(*shape: int) -> Spec:
    """Well conditioned, with rows that need pivoting."""
    return replace(real(*shape), then=lambda a: (a + 12 * torch.eye(*a.shape[-2:])).roll(1, -2))


def definite(*shape: int) -> Spec:
    return replace(real(*shape), then=lambda a: a @ a.mT + 4 * torch.eye(a.shape[-1]))
