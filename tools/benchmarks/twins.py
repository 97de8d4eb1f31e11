#!/usr/bin/env python3
"""Pairs of models that differ in one ordinary choice, which should cost nothing. Same usage and output as zoo.py."""

from __future__ import annotations

from functools import partial

import torch
from torch import Tensor, nn
from torch.export import Dim

from zoo import MODELS, Case, FirstOutput, Registry, enliven, hub, main


def batched_mobilenet(smallest: int) -> Case:
    batch = Dim("batch", min=smallest, max=256)
    return Case(MODELS["mobilenet_v2"]().module, [(torch.randn(2, 3, 224, 224),)], ({0: batch},))


class Float32Outside(nn.Module):
    """`.npy` has no bfloat16, so the model's own inputs and outputs are converted."""

    def __init__(self, model: nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        self.model, self.dtype = model.to(dtype), dtype

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.model(*(x.to(self.dtype) if x.is_floating_point() else x for x in inputs)).float()


def in_dtype(name: str, dtype: torch.dtype) -> Case:
    case = MODELS[name]()
    return Case(Float32Outside(case.module, dtype), case.calls[:1])


def mixture(experts: int, tokens: int) -> Case:
    sizes = {"hidden_size": 512, "intermediate_size": 512, "num_hidden_layers": 2, "vocab_size": 1000}
    model = hub(
        "AutoModelForCausalLM", "mixtral", num_attention_heads=8, num_key_value_heads=2, head_dim=64,
        num_local_experts=experts, num_experts_per_tok=4, **sizes,
    )  # fmt: skip
    return Case(FirstOutput(enliven(model), ["input_ids"], use_cache=False), [(torch.randint(1000, (1, tokens)),)])


TWINS: Registry = {f"batch_from_{smallest}": partial(batched_mobilenet, smallest) for smallest in (0, 1)}
TWINS |= {
    f"{name}_{dtype}": partial(in_dtype, name, getattr(torch, dtype))
    for name in ("mobilenet_v2", "minilm")
    for dtype in ("float32", "float16", "bfloat16")
}
TWINS |= {
    f"{experts}_experts_{tokens}_tokens": partial(mixture, experts, tokens)
    for experts in (4, 32)
    for tokens in (1, 512)
}

if __name__ == "__main__":
    main(TWINS)
