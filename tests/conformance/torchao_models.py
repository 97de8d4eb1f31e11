#!/usr/bin/env python3
"""Models that torchao's `quantize_` has quantized. Same usage and output as zoo.py, but needs torchao."""

from __future__ import annotations

from functools import partial
from unittest import mock

import torch
from torch import Tensor, nn
from torch.export import Dim
from torchao import quantization as q
from torchao.core.config import AOBaseConfig
from torchao.kernel import intmm
from torchao.utils import unwrap_tensor_subclass

from zoo import Case, Registry, main

ASYMMETRIC = q.MappingType.ASYMMETRIC
LINEAR = {
    "8da4w": q.Int8DynamicActivationIntxWeightConfig(torch.int4, q.PerGroup(32)),
    "8da4w_bfloat16_scales": q.Int8DynamicActivationIntxWeightConfig(
        torch.int4, q.PerGroup(32), weight_scale_dtype=torch.bfloat16
    ),
    "8da4w_per_row": q.Int8DynamicActivationIntxWeightConfig(torch.int4, q.PerAxis(0)),
    "8da8w_asymmetric": q.Int8DynamicActivationIntxWeightConfig(torch.int8, q.PerGroup(16), ASYMMETRIC),
    "int8_dynamic": q.Int8DynamicActivationInt8WeightConfig(),
    "int8_dynamic_asymmetric": q.Int8DynamicActivationInt8WeightConfig(ASYMMETRIC),
    "int8_dynamic_per_tensor": q.Int8DynamicActivationInt8WeightConfig(granularity=q.PerTensor()),
    "int8_weights": q.Int8WeightOnlyConfig(),
    "int8_weight_groups": q.Int8WeightOnlyConfig(granularity=q.PerGroup(32)),
    "int4_weights": q.IntxWeightOnlyConfig(torch.int4, q.PerGroup(32)),
    "int4_weights_per_row": q.IntxWeightOnlyConfig(torch.int4, q.PerAxis(0)),
    "int3_weights_asymmetric": q.IntxWeightOnlyConfig(torch.int3, q.PerGroup(4), ASYMMETRIC),
}
TABLES = {
    "int8_embedding": q.IntxWeightOnlyConfig(torch.int8, q.PerAxis(0)),
    "int4_embedding": q.IntxWeightOnlyConfig(torch.int4, q.PerGroup(32), ASYMMETRIC),
    "int8_tensor_embedding": q.Int8WeightOnlyConfig(),
}


def quantized(config: AOBaseConfig, layer: type[nn.Module], unwrap: bool = False) -> Case:
    """The table's first row is 0, for which there is no range to fit a grid to."""
    model = nn.Sequential(nn.Embedding(50, 288, padding_idx=0), nn.Linear(288, 20)).eval().requires_grad_(False)
    q.quantize_(model, config, lambda module, name: isinstance(module, layer))
    calls = [(torch.randint(50, (2, length)).index_fill(1, torch.tensor(0), 0),) for length in (5, 2, 8)]
    return Case(unwrap_tensor_subclass(model) if unwrap else model, calls, ({1: Dim("length", min=2, max=8)},))


class WithVnni(nn.Module):
    """torchao spells an int8 product in another way on processors that have these instructions."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor) -> Tensor:
        with mock.patch.multiple(intmm, _cpu_is_vnni_supported=lambda: True, _cpu_is_amx_tile_supported=lambda: False):
            return self.model(ids)


def with_vnni() -> Case:
    case = quantized(LINEAR["int8_dynamic"], nn.Linear)
    return Case(WithVnni(case.module), case.calls[:1])


TORCHAO: Registry = {
    **{name: partial(quantized, config, nn.Linear) for name, config in LINEAR.items()},
    **{name: partial(quantized, config, nn.Embedding) for name, config in TABLES.items()},
    "8da4w_unwrapped": partial(quantized, LINEAR["8da4w"], nn.Linear, unwrap=True),
    "int8_dynamic_unwrapped": partial(quantized, LINEAR["int8_dynamic"], nn.Linear, unwrap=True),
    "int8_dynamic_with_vnni": with_vnni,
}

if __name__ == "__main__":
    main(TORCHAO)
