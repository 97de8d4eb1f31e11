#!/usr/bin/env python3
"""Write the small programs in tests/fixtures/executorch with ExecuTorch's own exporter, beside PyTorch's answers.

Each uses a part of the format that ptec's converter does not, or may not always, write.
"""

from __future__ import annotations

import argparse
import copy
import shutil
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from executorch.exir import EdgeCompileConfig, ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.exir.passes import MemoryPlanningPass
from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
from torch import Tensor, nn, randn
from torch._higher_order_ops.map import map as map_over
from torch.export import Dim
from torchao.quantization import (
    Int8DynamicActivationIntxWeightConfig,
    IntxWeightOnlyConfig,
    MappingType,
    PerGroup,
    quantize_,
)
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from pitfalls import Inline

type Call = tuple[Tensor, ...]


@dataclass
class Fixture:
    module: nn.Module
    calls: list[Call]
    dynamic_shapes: Any = None
    delegates: bool = True
    config: ExecutorchBackendConfig | None = None
    constants: dict[str, Any] | None = None
    edge_config: EdgeCompileConfig | None = None


def quantized(module: nn.Module, call: Call, **options: Any) -> Fixture:
    quantizer = XNNPACKQuantizer().set_global(get_symmetric_quantization_config(is_per_channel=True, **options))
    observed = prepare_pt2e(torch.export.export(module.eval(), call).module(), quantizer)
    observed(*call)
    return Fixture(convert_pt2e(observed), [call])


def small_cnn() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 8, 3, groups=8), nn.MaxPool2d(2), nn.Flatten(),
        nn.Linear(72, 5),
    )  # fmt: skip


def small_mlp() -> nn.Module:
    return nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 6))


def four_bit() -> Fixture:
    module = small_mlp()
    quantize_(module, Int8DynamicActivationIntxWeightConfig(weight_dtype=torch.int4, weight_granularity=PerGroup(32)))
    return Fixture(module, [(randn(3, 64),)])


def in_bfloat16(module: nn.Module) -> Fixture:
    """NumPy has no bfloat16, so the model casts at its edges."""
    return Fixture(Inline(lambda m, x: m.inner(x.bfloat16()).softmax(-1).float(), inner=module), [(randn(2, 64),)])


def bfloat16_four_bit() -> Fixture:
    module = small_mlp().bfloat16()
    quantize_(module, Int8DynamicActivationIntxWeightConfig(weight_dtype=torch.int4, weight_granularity=PerGroup(32)))
    return in_bfloat16(module)


def packed_tables() -> Fixture:
    """The exporter fuses each into `embedding_byte`, `embedding_4bit` or `embedding_2bit`."""
    tables = nn.ModuleList(nn.Embedding(5, 16) for _ in range(4))
    tables[3].half()
    for table, dtype in zip(tables, (torch.int8, torch.int4, torch.int2, torch.int4), strict=True):
        mapping = MappingType.ASYMMETRIC if dtype == torch.int8 else MappingType.SYMMETRIC
        quantize_(table, IntxWeightOnlyConfig(dtype, PerGroup(8), mapping), lambda module, name: True)
    module = Inline(lambda m, rows: tuple(table(rows) for table in m.tables), tables=tables)
    config = ExecutorchBackendConfig(do_quant_fusion_and_const_prop=True)
    return Fixture(module, [(torch.tensor([[4, 0, 2]]),)], delegates=False, config=config)


def image_nodes(m: nn.Module, x: Tensor) -> tuple[Tensor, ...]:
    y = m.up(m.prelu(m.grouped(F.pad(x, (1, 0, 2, 1), value=0.5))))
    resized = F.interpolate(y, size=(5, 9), mode="bilinear", align_corners=True)
    return resized, F.avg_pool2d(y, 2, count_include_pad=False), F.max_pool2d(y, 3, 2, 1), y.mean((2, 3), keepdim=True)


def pointwise_nodes(m: nn.Module, x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
    size = x.abs() + 1
    parts = [x.sin(), x.cos(), x.exp(), size.log(), size.sqrt(), size.rsqrt(), x.tanh(), x.floor(), x.ceil(), -x]
    parts += [F.elu(x), F.gelu(x), F.hardswish(x), F.leaky_relu(x, 0.2), x.sigmoid(), x.clamp(-0.5, 1), x**2]
    parts += [x - y, y / size, x.maximum(y), x.minimum(y), x.softmax(-1)]
    return *(torch.cat(parts[i : i + 5]) for i in range(0, len(parts), 5)), x[1:, 2:5], torch.bmm(x[None], x.t()[None])


def sizes(m: nn.Module, x: Tensor) -> tuple[Tensor, ...]:
    n = x.shape[0]
    return m.linear(x).reshape(n * 2, -1) * (n - 1), torch.arange(n // 2 + 2), x.nonzero()


def control_flow(m: nn.Module, x: Tensor) -> Tensor:
    rows = map_over(lambda row: row.cumsum(0), x)
    return torch.cond(x.sum() > 0, lambda v: v.sin(), lambda v: v * 2, (rows,))


def state(m: nn.Module, x: Tensor, position: Tensor) -> Tensor:
    m.cache[position] = x
    return m.cache.sum(0)


def mutated_input(m: nn.Module, x: Tensor, y: Tensor) -> Tensor:
    x.add_(y)
    return x * y


def fourier(m: nn.Module, x: Tensor, z: Tensor) -> tuple[Tensor, ...]:
    spectrum = torch.fft.rfft(x)
    filtered = (spectrum * z + spectrum) / z
    plane = torch.fft.rfft2(x.double(), norm="ortho")
    moved = torch.cat([plane, plane[1:]]).t()[None]
    return torch.fft.irfft(filtered, 12), spectrum.abs(), torch.view_as_real(moved), torch.fft.irfft2(plane), spectrum


def channels_last() -> Fixture:
    return Fixture(nn.Conv2d(3, 4, 3), [(randn(1, 3, 5, 6).to(memory_format=torch.channels_last),)])


FIXTURES: dict[str, Callable[[], Fixture]] = {
    "image_nodes": lambda: Fixture(
        Inline(image_nodes, grouped=nn.Conv2d(4, 6, 3, groups=2), prelu=nn.PReLU(6), up=nn.ConvTranspose2d(6, 3, 2, 2)),
        [(randn(1, 4, 5, 4),)],
    ),
    "pointwise_nodes": lambda: Fixture(Inline(pointwise_nodes), [(randn(3, 6), randn(6))]),
    "channels_last": channels_last,
    "fourier": lambda: Fixture(
        Inline(fourier),
        [(randn(5, 10), randn(6, dtype=torch.complex64))],
        delegates=False,
        edge_config=EdgeCompileConfig(_check_ir_validity=False),
    ),
    "float16": lambda: Fixture(small_mlp().half(), [(randn(2, 64).half(),)]),
    "bfloat16": lambda: in_bfloat16(small_mlp().bfloat16()),
    "bfloat16_int4": bfloat16_four_bit,
    "packed_tables": packed_tables,
    "constant_methods": lambda: Fixture(
        nn.ReLU(),
        [(randn(3),)],
        delegates=False,
        constants={"get_name": "naïve", "get_labels": ["cat", ""], "get_size": 7},
    ),
    "int8_static": lambda: quantized(small_cnn(), (randn(1, 3, 8, 8),)),
    "int8_dynamic": lambda: quantized(small_mlp(), (randn(3, 64),), is_dynamic=True),
    "int4_groups": four_bit,
    "varying_sizes": lambda: Fixture(
        Inline(sizes, linear=nn.Linear(4, 6)),
        [(randn(n, 4).relu(),) for n in (5, 16, 3)],
        {"inputs": ({0: Dim("n", min=3, max=16)},)},
    ),
    "control_flow": lambda: Fixture(Inline(control_flow), [(torch.rand(3, 4) * s,) for s in (1, -1)], delegates=False),
    "state": lambda: Fixture(
        Inline(state, cache=torch.full((4, 3), 7.0)),
        [(randn(1, 3), torch.tensor([i])) for i in (2, 0)],
        config=ExecutorchBackendConfig(passes=[InitializedMutableBufferPass(["cache"])], run_reinplace_pass=True),
    ),
    "mutated_input": lambda: Fixture(
        Inline(mutated_input),
        [(randn(4), randn(4))],
        config=ExecutorchBackendConfig(
            memory_planning_pass=MemoryPlanningPass(alloc_graph_input=False, alloc_graph_output=False)
        ),
    ),
    "external_weights": lambda: Fixture(
        nn.Linear(4, 3), [(randn(2, 4),)], delegates=False, config=ExecutorchBackendConfig(external_constants=True)
    ),
}


def write(fixture: Fixture, folder: Path) -> None:
    example = copy.deepcopy(fixture.calls[0])
    exported = torch.export.export(copy.deepcopy(fixture.module), example, dynamic_shapes=fixture.dynamic_shapes)
    partitioners = [XnnpackPartitioner(enable_bf16=True)] if fixture.delegates else []
    edge = to_edge_transform_and_lower(
        exported, partitioner=partitioners, constant_methods=fixture.constants, compile_config=fixture.edge_config
    )
    program = edge.to_executorch(fixture.config)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "program.pte").write_bytes(program.buffer)
    program.write_tensor_data_to_file(str(folder))
    for weights in folder.glob("*.ptd"):
        weights.rename(folder / "weights.ptd")
    for k, call in enumerate(fixture.calls):
        arrays = {f"input_{i}": np.ascontiguousarray(tensor.numpy().copy()) for i, tensor in enumerate(call)}
        results = fixture.module(*call)
        for i, tensor in enumerate(results if isinstance(results, tuple) else [results]):
            arrays[f"expected_{i}"] = np.ascontiguousarray(tensor.detach().numpy())
        (folder / f"call_{k}").mkdir()
        for name, array in arrays.items():
            np.save(folder / f"call_{k}" / name, array)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*", help="default: every fixture")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in args.names or FIXTURES:
        torch.manual_seed(0)
        write(FIXTURES[name](), args.out / name)
        print(name, flush=True)


if __name__ == "__main__":
    main()
