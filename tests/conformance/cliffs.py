#!/usr/bin/env python3
"""Models that ptec turns into loops or in-place writes, so that they stay quick. Same usage and output as zoo.py."""

from __future__ import annotations

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn, randn
from torch._higher_order_ops import while_loop
from torch.export import Dim

from pitfalls import Inline, once
from zoo import Case, FirstOutput, Registry, enliven, hub, main

DECODER = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "vocab_size": 100}
DECODER |= {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8}


def decoder(kind: str, lengths: list[int], longest: int, **config: Any) -> Case:
    model = enliven(hub("AutoModelForCausalLM", kind, **DECODER, **config))
    calls = [(torch.randint(100, (1, n)), (torch.arange(n) >= n // 4).long()[None]) for n in lengths]
    length = Dim("length", min=2, max=longest)
    wrapped = FirstOutput(model, ["input_ids", "attention_mask"], use_cache=False)
    return Case(wrapped, calls, {"inputs": ({1: length}, {1: length})})


def long_causal_attention() -> Case:
    def attend(m: nn.Module, x: Tensor) -> Tensor:
        return F.scaled_dot_product_attention(*m.project(x).chunk(3, -1), is_causal=True)

    calls = [(randn(1, 2, n, 8),) for n in (300, 1, 513)]
    return Case(Inline(attend, project=nn.Linear(8, 24)), calls, {"inputs": ({2: Dim("n", min=1, max=8192)},)})


def fill_by_chunks(m: nn.Module, x: Tensor) -> Tensor:
    y = torch.empty_like(x)
    for start in range(0, 12, 3):
        y[:, start : start + 3] = m.layer(x[:, start : start + 3]).erf()
    y[:, -1] += y[:, 0]
    return y


def write_from_end(m: nn.Module, x: Tensor, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    def turn(count: Tensor, carried: Tensor) -> tuple[Tensor, Tensor]:
        return count + 1, carried.index_put((rows + count,), x * count)

    m.cache[rows] = x
    fresh = m.cache.exp()
    fresh[rows] = -x
    return m.cache + 0, fresh, while_loop(lambda count, _: count < 2, turn, (torch.tensor(0), torch.ones(5, 3)))[1]


CLIFFS: Registry = {
    "routed_experts": lambda: decoder("mixtral", [9, 2, 40], 64, num_local_experts=11, num_experts_per_tok=3),
    "long_padded_decoder": lambda: decoder("mistral", [300, 2], 4096, sliding_window=100),
    "long_causal_attention": long_causal_attention,
    "fill_by_chunks": lambda: once(fill_by_chunks, randn(2, 12, 4), layer=nn.Linear(4, 4)),
    "write_from_end": lambda: Case(
        Inline(write_from_end, cache=randn(5, 3)), [(randn(2, 3), torch.tensor(rows)) for rows in ([-1, 2], [0, -3])]
    ),
}

if __name__ == "__main__":
    main(CLIFFS)
