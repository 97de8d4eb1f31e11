#!/usr/bin/env python3
"""Seeded random models for two promises. Same usage and output as zoo.py.

A call that takes another branch than the example fails, and one that takes the same branch gives eager's answer.
A write shows in every tensor that shares its memory in eager PyTorch, and in no other.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn, randn
from torch.export import Dim
from torch.utils._pytree import tree_leaves

from pitfalls import Inline
from zoo import Case, Registry, main

GUARD_MODELS = 12
CHAIN_MODELS = 2
LARGEST = 24

TERMS = [
    "{} + {}", "{} - {}", "{} * {}", "{} // {}", "{} % {}", "{} / {}", "0.3 * {} + {}", "math.trunc({} * 8 / {})",
    "math.floor({} / 1.7) - {}", "math.ceil({} / {})", "round({} / {})", "abs({} - {})", "torch.sym_max({}, {})",
    "torch.sym_min({}, 2 * {})", "({} - 20) % 3 + {} % 2", "({} & 6) | ({} & 1)", "{} ** 2 - 2 ** {}",
    "torch.sym_sqrt({} * {})",
]  # fmt: skip


def random_condition(chance: random.Random, first_term: int, sizes: list[tuple[int, ...]]) -> Callable[..., Any]:
    """Two comparisons of terms over the sizes a, b and c, which hold for some of `sizes` and not for others."""

    def compiled(text: str) -> Callable[..., Any]:
        return eval(f"lambda a, b, c: {text}", {"math": math, "torch": torch})

    def comparison(term: str) -> str:
        term = term.format(*chance.sample("abc", 2))
        values = sorted(compiled(term)(*each) for each in sizes)
        return f"(({term}) {chance.choice(['<', '<=', '>', '>='])} {values[len(values) // 2]})"

    first, second = (TERMS[(first_term + i) % len(TERMS)] for i in range(2))
    while True:
        holds = compiled(f"{comparison(first)} {chance.choice('&|')} {comparison(second)}")
        if 8 <= sum(holds(*each) for each in sizes) <= len(sizes) - 8:
            return holds


def random_guard(seed: int) -> Case:
    """The sizes come from a tensor, from one under an awkward key, and from an integer."""
    chance = random.Random(seed)
    sizes = [tuple(chance.randint(2, LARGEST) for _ in range(3)) for _ in range(40)]
    holds = random_condition(chance, 2 * seed, sizes)
    key = chance.choice(["a.b", "it's", 7, "Key"])

    def body(m: nn.Module, x: Tensor, nested: dict[Any, list[Tensor]], number: int) -> Tensor:
        y = nested[key][1]
        total = x.sum() + y.sum() + number
        return total + 1000 if holds(x.shape[0], y.shape[1], number) else total - 1000

    def calls(same_branch: bool, count: int) -> list[tuple[Any, ...]]:
        chosen = [each for each in sizes if (holds(*each) == holds(*sizes[0])) == same_branch]
        return [(randn(a), {key: [randn(2), randn(2, b)]}, c) for a, b, c in chosen[:count]]

    size = Dim.AUTO(max=LARGEST)
    shapes = {"inputs": ({0: size}, {key: [None, {1: size}]}, size)}
    return Case(Inline(body), calls(True, 8), shapes, strict=seed % 3 == 2, beyond=calls(False, 3))


# Every operator that may give a view, with its arguments after a tensor of shape [4, n, 4]. A function makes them all.
# tests/unit/views_test.cpp checks that none is missing.
VIEWS: dict[str, Any] = {
    "adjoint": (), "alias": (), "alpha_dropout": (0.5, False), "as_strided": ([2, 3], [5, 1], 2), "atleast_1d": (),
    "atleast_1d.Sequence": lambda y: ([y[0, 0, 0], y[1]],), "atleast_2d": lambda y: (y[0, 0],),
    "atleast_2d.Sequence": lambda y: ([y[0, 0], y[1]],), "atleast_3d": lambda y: (y[1],),
    "atleast_3d.Sequence": lambda y: ([y[0, 0], y[1]],), "broadcast_tensors": lambda y: ([y[:1], y[1:]],),
    "broadcast_to": lambda y: (y[0, 0], [3, 4]), "cartesian_prod": lambda y: ([y[1, 1]],), "chunk": (2,),
    "conj": (), "conj_physical": (), "contiguous": (), "detach": (), "diagonal": (1, 0, 2), "dropout": (0.0, True),
    "dsplit.array": ([1],), "dsplit.int": (2,), "einsum": lambda y: ("iji->ji", [y]),
    "expand": lambda y: (y[:1], [3, -1, -1]), "expand_as": lambda y: (y[:1], y), "feature_alpha_dropout": (0.5, False),
    "feature_dropout": (0.5, False), "flatten.using_ints": (1,), "hsplit.array": lambda y: (y[:, 0], [1]),
    "hsplit.int": lambda y: (y[:, 0], 2), "linalg_diagonal": lambda y: (y[:, 1],), "mH": (), "mT": (),
    "matrix_H": lambda y: (y[1],), "meshgrid": lambda y: ([y[0, 0], y[1, :, 0]],),
    "meshgrid.indexing": lambda y: ([y[0, 0], y[1, :, 0]], {"indexing": "xy"}), "moveaxis.int": (0, 2),
    "moveaxis.intlist": ([0], [1]), "movedim.int": (2, 0), "movedim.intlist": ([0, 1], [1, 2]), "narrow": (2, 1, 2),
    "numpy_T": lambda y: (y[1],), "permute": ([2, 0, 1],), "positive": (), "ravel": (), "real": (),
    "reshape": ([2, -1],), "reshape_as": lambda y: (y, y.mT), "resolve_conj": (), "resolve_neg": (),
    "select.int": (2, 1), "slice.Tensor": (2, 1, 4, 2), "split.Tensor": (3,), "split.sizes": ([1, 3],),
    "split_with_sizes": ([1, 3], 2), "squeeze": lambda y: (y[:1],), "squeeze.dim": lambda y: (y[:1], 0),
    "squeeze.dims": lambda y: (y[:1], [0, 2]), "sum_to_size": lambda y: (y, y.shape), "swapaxes": (0, 1),
    "swapdims": (0, 2), "t": lambda y: (y[1],), "tensor_split.indices": ([1, 2],), "tensor_split.sections": (3,),
    "to.device": ("cpu", torch.float32), "to.dtype": (torch.float32,), "to.dtype_layout": (),
    "to.other": lambda y: (y, y[0]), "transpose.int": (0, 1), "type_as": lambda y: (y, y[0]), "unbind.int": (),
    "unflatten.int": (2, [2, 2]), "unfold": (2, 2, 1), "unsafe_chunk": (2,), "unsafe_split.Tensor": (3,),
    "unsqueeze": (1,), "view": ([-1, 2],), "view_as": lambda y: (y, y.mT), "vsplit.array": ([1],), "vsplit.int": (2,),
    "tensor_split.tensor_indices_or_sections": (torch.tensor([1, 2]),),
    "_unsafe_view": ([-1, 2],),
    "lift_fresh": lambda y: (y.clone(),),  # It is for new tensors, and the exporter records a copy.
}  # fmt: skip

# Calls of those operators that give a copy.
COPIES: list[Callable[[Tensor], Tensor]] = [
    lambda y: y.mT.reshape(4, -1), lambda y: y.mT.contiguous(), lambda y: y[..., ::2].ravel(),
    lambda y: y[..., 1:].flatten(), lambda y: y.to(torch.float32, copy=True), lambda y: y.double(),
    lambda y: torch.einsum("ijk->ji", y[..., :1]), lambda y: torch.einsum("ijk,->ijk", y, y[0, 0, 0]),
    lambda y: torch.cartesian_prod(y[0, 0], y[1, 1]), lambda y: y[:1, 0].sum_to_size(4),
]  # fmt: skip

# Steps that fit a tensor of any shape.
STEPS: list[Callable[[Tensor], Tensor]] = [
    lambda v: v.transpose(0, -1), lambda v: v[..., ::2], lambda v: v[v.shape[0] // 2 :], lambda v: v.contiguous(),
    lambda v: v.reshape(v.shape[0], -1), lambda v: v.flatten(), lambda v: v.expand(2, *v.shape)[1],
    lambda v: torch.einsum("i...->...i", v), lambda v: torch.broadcast_tensors(v, v.new_ones(2, *v.shape))[0][0],
]  # fmt: skip


def view_of(name: str, y: Tensor) -> Any:
    base, _, overload = name.partition(".")
    arguments = list(VIEWS[name](y) if callable(VIEWS[name]) else (y, *VIEWS[name]))
    keywords = arguments.pop() if isinstance(arguments[-1], dict) else {}
    return getattr(getattr(torch.ops.aten, base), overload or "default")(*arguments, **keywords)


def write_both_ways(view: Callable[[Tensor], Any], x: Tensor) -> list[Tensor]:
    y = x + 1
    views = tree_leaves(view(y))
    for each in views:
        each[(0,) * each.dim()].add_(10)  # One element, because a view may hold the same one several times.
    y.mul_(2)
    return [y, *(each + 0 for each in views)]


def writes(views: list[Callable[[Tensor], Any]], *, dynamic: bool) -> Case:
    module = Inline(lambda m, x: [write_both_ways(view, x) for view in views])
    if not dynamic:
        return Case(module, [(randn(4, 6, 4),)])
    return Case(module, [(randn(4, n, 4),) for n in (7, 11)], {"inputs": ({1: Dim.AUTO(max=12)},)})


def random_chains(seed: int) -> Case:
    def chain(steps: list[Callable[[Tensor], Tensor]], v: Tensor) -> Tensor:
        for step in steps:
            v = step(v)
        return v

    chance = random.Random(seed)
    return writes([partial(chain, chance.choices(STEPS, k=4)) for _ in range(12)], dynamic=seed % 2 == 1)


PROPERTIES: Registry = {f"guard_{seed}": partial(random_guard, seed) for seed in range(GUARD_MODELS)}
PROPERTIES |= {f"chains_{seed}": partial(random_chains, seed) for seed in range(CHAIN_MODELS)}
for sizes, dynamic in [("fixed", False), ("dynamic", True)]:
    PROPERTIES[f"copies_{sizes}"] = partial(writes, COPIES, dynamic=dynamic)
    for names in itertools.batched(VIEWS, 21):
        views = [partial(view_of, name) for name in names]
        PROPERTIES[f"views_from_{names[0].partition('.')[0]}_{sizes}"] = partial(writes, views, dynamic=dynamic)

if __name__ == "__main__":
    main(PROPERTIES)
