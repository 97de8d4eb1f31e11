#!/usr/bin/env python3
"""Small models for what `torch.export` can hold besides operators. Same usage and output as zoo.py."""

from __future__ import annotations

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn, randn
from torch._higher_order_ops import scan, while_loop
from torch._higher_order_ops.map import map as map_over
from torch.export import Dim

from pitfalls import Inline, once
from zoo import Case, Registry, enliven, hub, main


def dynamic(body, calls, *dims, **members):
    return Case(Inline(body, **members).eval(), calls, {"inputs": dims})


def rows(*counts, width=4):
    return [(randn(count, width),) for count in counts]


def nested_control_flow(m, x):
    def per_row(row):
        return torch.cond(row.sum() > 0, lambda v: m.a(v).tanh(), lambda v: m.b(v) - 1, (row,))

    def step(count, v):
        return count + 1, map_over(per_row, v)

    return while_loop(lambda count, v: count < 3, step, (torch.zeros((), dtype=torch.int64), x))


def recurrence(m, x):
    def step(state, row):
        state = (m.a(row) + state).tanh()
        return state, state * 2

    with torch.no_grad():
        return scan(step, torch.zeros(4), x)


def swapping_loop(m, a, b):
    return while_loop(lambda i, a, b: i < 3, lambda i, a, b: (i + 1, b.clone(), a + b), (torch.tensor(0), a, b))[1:]


def counted_prefix(m, x, count):
    n = count.item()
    torch._check(n >= 0)
    torch._check(n <= x.shape[0])
    return x[:n].sum(0), torch.arange(n) * 2


def half_region(m, x):
    with torch.autocast("cpu", dtype=torch.float16):
        y = m.a(x).relu() @ x.T
    with torch.no_grad():
        return y, m.a(x) + 1


def write_rows(m, x, rows):
    m.a[rows] = x
    m.b[:, rows] = x[:, 0]
    m.c[rows, rows] = x[:, 0]
    m.d.index_add_(0, rows, x)
    return m.a + m.b + m.c + m.d


def swap_buffers(m, x):
    old = m.a.clone()
    m.a.copy_(m.b)
    m.b.copy_(old + x)
    return m.a[1:], m.b.view(1, -1)


def write_input(m, x, y):
    x[0].add_(y)
    return x * 2


def write_odd_views(m, x):
    y = x.clone()
    y.diagonal().mul_(3)
    left, right = y.chunk(2, 1)
    right.sub_(1)
    y.t().reshape(-1).zero_()  # This reshape copies, so y must not change.
    y.view(-1)[::3] = 5
    y.unfold(0, 2, 2)[..., 0].neg_()
    return y, left + 0


def python_arithmetic(m, x):
    n = x.shape[0]
    return x / n**0.5, x[: n // 2] * (n % 3), x.new_full((2 * n + 1,), n), x * x.max().item()


def two_dynamic_dims():
    sizes = {0: Dim("batch", min=1, max=4), 1: Dim("length", min=2, max=32)}
    layer = enliven(nn.TransformerEncoderLayer(16, 2, 32, batch_first=True))
    return dynamic(
        lambda m, x: m.layer(x), [(randn(b, n, 16),) for b, n in [(2, 5), (1, 32), (4, 2)]], sizes, layer=layer
    )


def dynamic_image():
    sizes = {0: Dim("batch", min=1, max=3), 2: Dim.AUTO(max=48), 3: Dim.AUTO(max=48)}
    net = nn.Sequential(
        nn.Conv2d(3, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.Hardswish(), nn.AvgPool2d(3, 2, 1),
        nn.Conv2d(8, 8, 3, groups=8), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 3),
    )  # fmt: skip
    calls = [(randn(*shape),) for shape in [(2, 3, 33, 30), (1, 3, 48, 48), (3, 3, 17, 16)]]
    return Case(enliven(net, randn(4, 3, 32, 32)), calls, (sizes,))


def model_output():
    model = hub(
        "AutoModel",
        "bert",
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        vocab_size=50,
    )
    return Case(enliven(model), [(torch.randint(50, (1, 6)),)])


def shared_buffers() -> Case:
    """Rows and columns of one cache, and two windows of a storage that no buffer covers."""

    def body(m: nn.Module, x: Tensor) -> tuple[Tensor, ...]:
        m.row.add_(x)
        m.column.mul_(2)
        m.early.sub_(x)
        return m.cache + 0, m.row + m.column, m.late + 0

    cache, tape = randn(4, 4), randn(9)
    module = Inline(body, cache=cache, row=cache[1], column=cache[:, 2], early=tape[1:5], late=tape[3:8])
    return Case(module, [(randn(4),) for _ in range(3)], decomposes=False)


def write_to_reshape_of_one_row(m: nn.Module, x: Tensor) -> Tensor:
    y = x + 1
    y.T.reshape(-1).zero_()  # A copy, unless y has one row.
    return y


def from_one_row(body: Any, counts: list[int], beyond: list[int]) -> Case:
    """The exporter reasons as if there were at least two rows."""
    return Case(Inline(body), rows(*counts), {"inputs": ({0: Dim("n", min=1, max=8)},)}, beyond=rows(*beyond))


def ranges_of_inputs() -> Case:
    """These are in the inputs' types, and no guard is left to check them."""
    module = Inline(lambda m, x, y: x.sum() + y.sum() if x.shape[0] > 4 and y.shape[0] == x.shape[0] else x.sum())
    calls, beyond = ([(randn(a, 4), randn(b, 4)) for a, b in sizes] for sizes in ([(6, 6), (5, 5)], [(4, 4), (6, 5)]))
    return Case(module, calls, {"inputs": ({0: Dim.AUTO(max=8)}, {0: Dim.AUTO(max=8)})}, beyond=beyond)


def integer_equal_to_size() -> Case:
    module = Inline(lambda m, x, n: x * n if n == x.shape[0] else x - n)
    shapes = {"inputs": ({0: Dim.AUTO(max=8)}, Dim.AUTO(max=8))}
    return Case(module, [(randn(3), 3), (randn(5), 5)], shapes, beyond=[(randn(5), 3)])


N = Dim("n", min=2, max=16)

FEATURES: Registry = {
    "nested_control_flow": lambda: Case(
        Inline(nested_control_flow, a=nn.Linear(4, 4), b=nn.Linear(4, 4)).requires_grad_(False), rows(3, 3)
    ),
    "scan": lambda: dynamic(recurrence, rows(5, 2, 16), {0: N}, a=nn.Linear(4, 4).requires_grad_(False)),
    "swapping_loop": lambda: once(swapping_loop, randn(3), randn(3)),
    "cond_on_size": lambda: dynamic(
        lambda m, x: torch.cond(x.shape[0] > 4, lambda v: v.sin(), lambda v: v * 2, (x,)), rows(3, 9), {0: N}
    ),
    "cond_shapes_differ": lambda: Case(
        Inline(lambda m, x: torch.cond(x.sum() > 0, lambda v: v[:2].clone(), lambda v: v[:3] * 2, (x,)) + 1),
        [(torch.rand(4, 2),), (-torch.rand(4, 2),)],
    ),
    "masks": lambda: Case(
        Inline(lambda m, x: (x[x > 0].exp(), x.nonzero().shape[0] * x, (x > 0).nonzero())),
        [(randn(3, 4),), (-torch.rand(3, 4),), (torch.rand(3, 4),)],
    ),
    "item": lambda: Case(Inline(counted_prefix), [(randn(6, 2), torch.tensor(n)) for n in (3, 0, 6)]),
    "python_arithmetic": lambda: dynamic(python_arithmetic, rows(7, 4, 16), {0: Dim.AUTO(max=16)}),
    "derived_dims": lambda: dynamic(
        lambda m, x, y: (x[1:] + y[::2], torch.cat([x, y])),
        [(randn(n + 1), randn(2 * n)) for n in (4, 2, 16)],
        {0: N + 1},
        {0: 2 * N},
    ),
    "two_dynamic_dims": two_dynamic_dims,
    "dynamic_image": dynamic_image,
    "autocast": lambda: once(half_region, randn(3, 4), a=nn.Linear(4, 4)),
    "write_rows": lambda: Case(
        Inline(write_rows, **{name: randn(3, 3) for name in "abcd"}),
        [(randn(2, 3), torch.tensor(rows)) for rows in ([0, 2], [1, 0])],
    ),
    "swap_buffers": lambda: Case(Inline(swap_buffers, a=randn(3), b=randn(3)), [(randn(3),) for _ in range(3)]),
    "write_input": lambda: once(write_input, randn(2, 3), randn(3)),
    "write_odd_views": lambda: once(write_odd_views, randn(4, 4)),
    "shared_buffers": shared_buffers,
    "view_at_one_row": lambda: from_one_row(write_to_reshape_of_one_row, [3, 2], beyond=[1]),
    "unseen_view_at_one_row": lambda: from_one_row(lambda m, x: (x + 1).T.contiguous().relu_(), [3, 1], beyond=[]),
    "size_of_slice_at_one_row": lambda: from_one_row(lambda m, x: x[:2].sum(0) / len(x[:2]), [3, 2], beyond=[1]),
    "ranges_of_inputs": ranges_of_inputs,
    "integer_equal_to_size": integer_equal_to_size,
    "named_outputs": lambda: once(
        lambda m, x: {"range": (x.min(), x.max()), "scaled": [F.normalize(x), x]}, randn(2, 3)
    ),
    "model_output": model_output,
    "half_model": lambda: Case(
        nn.Sequential(nn.Conv1d(2, 4, 3), nn.GELU(), nn.LayerNorm(6), nn.Linear(6, 2)).half().eval(),
        [(randn(1, 2, 8).half(),)],
    ),
    "double_model": lambda: Case(
        nn.Sequential(nn.Conv2d(2, 4, 3), nn.Softmax(1), nn.Linear(4, 2)).double().eval(),
        [(randn(1, 2, 6, 6).double(),)],
    ),
}

if __name__ == "__main__":
    main(FEATURES)
