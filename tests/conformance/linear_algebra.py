#!/usr/bin/env python3
"""Factorizations of awkward matrices, which need ptec's runtime. Same usage and output as zoo.py.

The signs of singular vectors and eigenvectors are free, so each model returns only what they define.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, linalg, nn, randn
from torch.export import Dim

from pitfalls import Inline, once
from zoo import Case, Registry, main

type Body = Callable[..., Any]


def with_singular_values(values: Tensor, rows: int, columns: int) -> Tensor:
    left, right = (linalg.qr(randn(side, len(values), dtype=values.dtype)).Q for side in (rows, columns))
    return (left * values) @ right.mT


def awkward_matrices(rows: int, columns: int, dtype: torch.dtype) -> list[Tensor]:
    count = min(rows, columns)
    noise = randn(rows, columns, dtype=dtype)
    limits = torch.finfo(dtype)
    return [
        noise,
        with_singular_values(torch.logspace(0, -20, count, dtype=dtype), rows, columns),
        with_singular_values(torch.ones(count, dtype=dtype), rows, columns),
        with_singular_values(torch.ones(2, dtype=dtype), rows, columns),
        noise * torch.logspace(-30, 0, columns, dtype=dtype),
        noise * (torch.arange(columns) % 2),
        noise * (limits.max / 100),
        noise * (limits.tiny * 1e6),
        torch.zeros_like(noise),
        torch.ones_like(noise),
        torch.ones_like(noise).triu(1).tril(1),
        torch.ones_like(noise).tril(-1).triu(-1),
        torch.eye(rows, columns, dtype=dtype),
    ]


def on_awkward_matrices(body: Body, rows: int, columns: int, dtype: torch.dtype = torch.float64) -> Case:
    """`body` also gets the matrix's size, so that every result can be judged at a scale near 1."""
    matrices = awkward_matrices(rows, columns, dtype)
    return Case(Inline(body), [(a, torch.where(a.any(), a.abs().max(), 1)) for a in matrices])


def defined_by_svd(a: Tensor, size: Tensor | float, full: bool) -> tuple[Tensor, ...]:
    left, values, right = linalg.svd(a, full)
    count = values.shape[-1]
    product = (left[..., :count] * (values / size).unsqueeze(-2)) @ right[..., :count, :]
    return values / size, linalg.svdvals(a) / size, product, left.mT @ left, right @ right.mT


def thin_svd(m: nn.Module, a: Tensor, size: Tensor | float = 1.0) -> tuple[Tensor, ...]:
    return defined_by_svd(a, size, full=False)


def full_svd(m: nn.Module, a: Tensor, size: Tensor | float = 1.0) -> tuple[Tensor, ...]:
    return defined_by_svd(a, size, full=True)


def eigh(m: nn.Module, a: Tensor, size: Tensor | float = 1.0) -> tuple[Tensor, ...]:
    values, vectors = linalg.eigh(a)
    product = (vectors * (values / size).unsqueeze(-2)) @ vectors.mT
    return values / size, linalg.eigvalsh(a, "U") / size, product, vectors.mT @ vectors


def rank_and_inverse(m: nn.Module, a: Tensor, size: Tensor) -> tuple[Tensor, ...]:
    norms = torch.stack([linalg.matrix_norm(a, order) for order in (2, -2, "nuc")])
    return linalg.matrix_rank(a, rtol=1e-5), linalg.pinv(a, rtol=1e-5) * size, norms / size


def small_singular_values() -> Case:
    """The logarithm and the condition number show the error of the smallest value, not only of the largest."""
    a = with_singular_values(torch.logspace(0, -5, 12, dtype=torch.float64), 12, 20)
    return once(lambda m, a: (linalg.svdvals(a).log(), linalg.cond(a)), a)


def point_alignment() -> Case:
    """Kabsch's rotation, and the principal axes of any number of points."""

    def align(m: nn.Module, points: Tensor, targets: Tensor) -> tuple[Tensor, ...]:
        left, _, right = torch.svd(points.mT @ targets + m.prior)
        return right @ left.mT, linalg.svdvals(points), linalg.pinv(points)

    calls = [(randn(2, n, 3), randn(2, n, 3)) for n in (9, 4, 64)]
    n = Dim("n", min=4, max=64)
    return Case(Inline(align, prior=torch.eye(3)), calls, {"inputs": ({1: n}, {1: n})})


def low_rank() -> Case:
    """The sketch is random, but it captures the whole of a matrix of rank 3."""

    def rebuild(m: nn.Module, a: Tensor) -> tuple[Tensor, Tensor]:
        left, values, right = torch.svd_lowrank(a, q=4)
        return values, (left * values) @ right.mT

    return once(rebuild, randn(20, 3) @ randn(3, 12))


def indefinite_systems() -> Case:
    """A zero on the diagonal needs a pivot of two rows."""

    def solve(m: nn.Module, a: Tensor, b: Tensor) -> tuple[Tensor, ...]:
        factors, pivots, info = linalg.ldl_factor_ex(a)
        return factors, pivots, info, linalg.ldl_solve(factors, pivots, b)

    a, b = randn(4, 9, 9, dtype=torch.float64), randn(4, 9, 2, dtype=torch.float64)
    return Case(Inline(solve), [(a, b), (a.tril(-1), b)])


def airy_function() -> Case:
    """The logarithm shows the relative error where the function vanishes."""
    x = torch.linspace(-40, 40, 321, dtype=torch.float64)
    coarse = (x > -5) & (x < -2)  # Here PyTorch has only float32 precision, whatever the dtype.

    def evaluate(m: nn.Module, x: Tensor, y: Tensor) -> list[Tensor]:
        return [torch.special.airy_ai(x), torch.special.airy_ai(x.abs()).log(), torch.special.airy_ai(y)]

    return once(evaluate, x[~coarse], x[coarse].float())


LINEAR_ALGEBRA: Registry = {
    "svd_tall": lambda: on_awkward_matrices(full_svd, 13, 7),
    "svd_wide": lambda: on_awkward_matrices(thin_svd, 6, 11, torch.float32),
    "svd_square": lambda: on_awkward_matrices(thin_svd, 40, 40),
    "svd_of_one_row": lambda: once(full_svd, randn(2, 3, 1, 4)),
    "svd_empty": lambda: once(lambda m, a, b: (*linalg.svd(a), *linalg.svd(b)), randn(2, 0, 3), randn(0, 3, 2)),
    "eigh": lambda: on_awkward_matrices(eigh, 40, 40),
    "eigh_batched": lambda: once(eigh, randn(2, 3, 4, 4)),
    "rank_and_inverse": lambda: on_awkward_matrices(rank_and_inverse, 9, 6),
    "small_singular_values": small_singular_values,
    "point_alignment": point_alignment,
    "low_rank": low_rank,
    "indefinite_systems": indefinite_systems,
    "airy_function": airy_function,
}

if __name__ == "__main__":
    main(LINEAR_ALGEBRA)
