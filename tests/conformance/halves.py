#!/usr/bin/env python3
"""Models in float16 and bfloat16, and fake quantization. Same usage and output as zoo.py."""

from __future__ import annotations

import copy
from collections.abc import Callable
from math import inf, nan
from typing import Any

import torch
from torch import Tensor, nn, randn
from torch.export import Dim

from pitfalls import Inline, once
from zoo import CachedAttention, Case, FirstOutput, Registry, enliven, hub, main


class AgainstExact(nn.Module):
    """Exports a 16-bit model, but gives the answer of its float64 twin, from which eager's own is too far to test.

    The answer is float16, because NumPy has no bfloat16.
    """

    def __init__(self, model: nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        self.model, self.dtype = model.eval().to(dtype), dtype

    def forward(self, *inputs: Tensor) -> Tensor:
        narrow = [x.to(self.dtype) if x.is_floating_point() else x for x in inputs]
        if torch.compiler.is_exporting():
            return self.model(*narrow).half()
        return copy.deepcopy(self.model).double()(*(x.double() if x.is_floating_point() else x for x in narrow)).half()


def cnn(dtype: torch.dtype) -> Case:
    model = nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU6(),
        nn.Conv2d(16, 16, 3, groups=16, bias=False), nn.BatchNorm2d(16), nn.SiLU(),
        nn.ConvTranspose2d(16, 8, 2, 2), nn.BatchNorm2d(8), nn.Flatten(2),
        nn.Conv1d(8, 8, 3), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(142, 5),
    )  # fmt: skip
    return Case(AgainstExact(enliven(model, randn(4, 3, 8, 8)), dtype), [(randn(2, 3, 8, 8),)])


def llama(dtype: torch.dtype, **config: Any) -> Case:
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "vocab_size": 300}
    model = hub("AutoModelForCausalLM", "llama", num_attention_heads=2, tie_word_embeddings=True, **sizes, **config)
    module = AgainstExact(FirstOutput(enliven(model), ["input_ids"], use_cache=False), dtype)
    calls = [(torch.randint(300, (1, length)),) for length in (9, 4)]
    return Case(module, calls, {"inputs": ({1: Dim("length", min=2, max=16)},)})


def extreme_weights() -> Case:
    """bfloat16 weights that float16 cannot hold: a tiny row, a tiny column and a huge weight."""
    layers = nn.ModuleList(nn.Linear(4, 3, bias=False).requires_grad_(False) for _ in range(3))
    layers[0].weight[0] *= 2**-30
    layers[1].weight[:, 0] *= 2**-30
    layers[2].weight[0] *= 2**30

    def apply(m: nn.Module, x: Tensor) -> Tensor:
        return torch.cat([m.layers[0](x) * m.gain[:3], m.layers[1](x * m.gain), m.layers[2](x) / m.gain[:3]])

    module = Inline(apply, layers=layers, gain=torch.tensor([2.0**30, 1, 1, 1]))
    return Case(AgainstExact(module, torch.bfloat16), [(randn(2, 4),)])


def after_layer(body: Callable[[Tensor], Any]) -> Case:
    """`body` gets the result of a float16 layer whose sums are exact in float32, so that only rounding can differ."""
    layer = nn.Linear(4, 64, bias=False).requires_grad_(False)
    layer.weight.copy_(torch.randint(-64, 64, (64, 4)) / 16)
    x = torch.randint(-512, 512, (8, 4)) / 64
    return once(lambda m, x: body(m.layer(x)), x.half(), layer=layer.half())


def rounding_error(y: Tensor) -> Tensor:
    wide = y.float() / 3
    return wide - wide.half()


def masked_softmax() -> Case:
    """The last row is masked throughout, and float16 then rounds its scores away."""

    def attend(m: nn.Module, x: Tensor, visible: Tensor) -> Tensor:
        mask = (1 - visible.half()) * torch.finfo(torch.float16).min
        return (m.query(x) @ x.T + mask).softmax(-1) @ x

    visible = torch.tensor([[1, 1, 0], [1, 1, 1], [0, 0, 0]])
    return once(attend, randn(3, 8).half(), visible, query=nn.Linear(8, 8).half())


def cache() -> Case:
    return Case(CachedAttention().half().eval(), [(randn(1, 1, 32).half(), torch.tensor([i])) for i in range(3)])


def position_table() -> Case:
    table = nn.Parameter(randn(256, 64).half())
    body = lambda m, x, rows: m.layer(x + m.table) + m.table.float()[rows].half()  # noqa: E731
    return once(body, randn(256, 64).half(), torch.tensor([3]), table=table, layer=nn.Linear(64, 64).half())


def fake_quantized(m: nn.Module, x: Tensor) -> tuple[Tensor, ...]:
    per_tensor = torch.fake_quantize_per_tensor_affine(x, 0.1, 3, -8, 7)
    by_tensors = torch.fake_quantize_per_tensor_affine(x, m.scales[0], m.zero_points[0], 0, 255)
    per_channel = torch.fake_quantize_per_channel_affine(x, m.scales, m.zero_points, 0, 0, 15)
    return per_tensor, by_tensors, per_channel, torch.fake_quantize_per_tensor_affine(x.half(), 0.1, 0, -8, 7)


TIES = torch.tensor([[0.05, 0.15, 0.25, -0.35, 0.125, 0.375, 1e9], [nan, inf, -inf, -0.0, 0.75, 1.25, -2]])

HALVES: Registry = {
    "float16_cnn": lambda: cnn(torch.float16),
    "bfloat16_cnn": lambda: cnn(torch.bfloat16),
    "float16_llama": lambda: llama(torch.float16, attn_implementation="eager"),
    "bfloat16_llama": lambda: llama(torch.bfloat16),
    "bfloat16_extreme_weights": extreme_weights,
    "float16_rounding_error": lambda: after_layer(rounding_error),
    "float16_through_bfloat16": lambda: after_layer(lambda y: y.bfloat16().float()),
    "float16_widened_output": lambda: after_layer(lambda y: y.float().cos()),
    "float16_overflow": lambda: after_layer(lambda y: torch.where((y * 2048).isinf(), 0, y)),
    "float16_comparisons": lambda: after_layer(lambda y: (y == y.round(), y.long(), y.floor())),
    "float16_masked_softmax": masked_softmax,
    "float16_cache": cache,
    "float16_position_table": position_table,
    "fake_quantize": lambda: once(
        fake_quantized, TIES, scales=torch.tensor([0.25, 0.5]), zero_points=torch.tensor([3, 8], dtype=torch.int32)
    ),
}

if __name__ == "__main__":
    main(HALVES)
