#!/usr/bin/env python3
"""Check the NNAPI host driver, and ptec's NNAPI blobs, with PyTorch's own NNAPI converter and loader.

    nnapi.py CASES [NAME ...]      also checks these cases of zoo.py, each of which must be one NNAPI call

Needs ExecuTorch, and the driver's folder on LD_LIBRARY_PATH.
"""

from __future__ import annotations

import argparse
import json
import struct
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import torch
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from executorch.exir._serialize._program import deserialize_pte_binary
from torch import nn
from torch.ao.nn import quantized as nnq
from torch.ao.nn.intrinsic.quantized import ConvReLU2d
from torch.backends._nnapi.prepare import convert_model_to_nnapi, process_for_nnapi
from torch.nn import functional as F
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from answers import Failure, compare, compare_noise, load_arrays
from executorch_fixtures import small_cnn
from runner import Runner, one_line, parse_arguments
from zoo import Case, write_case

OPCODES_OF_PYTORCH = 26
# Integer kernels may round a tie differently, by one step.
MIN_SNR = 35


class Applied(nn.Module):
    def __init__(self, function, *layers: nn.Module) -> None:
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def float_modules() -> dict[str, nn.Module]:
    prelu = nn.PReLU(4)
    nn.init.uniform_(prelu.weight)
    return {
        "convolution": nn.Sequential(nn.Conv2d(4, 6, (3, 2), (2, 1), (1, 0)), nn.ReLU(), nn.Conv2d(6, 3, 1)),
        "depthwise": nn.Conv2d(4, 4, 3, (1, 2), 1, groups=4),
        "transposed": nn.ConvTranspose2d(4, 3, (3, 2), (2, 1), (1, 0)),
        "arithmetic": Applied(lambda x: (x + x.sigmoid()) * F.hardtanh(x) - x / F.hardtanh(x, 0.0, 6.0).sigmoid()),
        "prelu": prelu,
        "max_pool": nn.MaxPool2d((3, 2), (2, 1), (1, 0)),
        "average_pool": nn.AvgPool2d((2, 3), (1, 2)),
        "resize": nn.UpsamplingNearest2d((9, 16)),
        "resize_by_factor": nn.UpsamplingNearest2d(scale_factor=2),
        "head": nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 5), nn.Softmax(1)),
        "mean": Applied(lambda x: torch.cat([x, x.relu()], 1).mean([2, 3]).log_softmax(1)),
        "broadcast": Applied(lambda x: x * x.mean([2, 3]).unsqueeze(2).unsqueeze(3)),
        "slice": Applied(lambda x: x[:, 1:3, 1:5]),
    }


def quantized_modules() -> dict[str, nn.Module]:
    def layer(module: nn.Module) -> nn.Module:
        weight = torch.quantize_per_tensor(torch.randn(module.weight().shape) / 4, 0.008, 0, torch.qint8)
        module.set_weight_bias(weight, torch.randn_like(module.bias()))
        module.scale, module.zero_point = 0.04, 120
        return module

    def rounded(function, *layers: nn.Module) -> nn.Module:
        def whole(x, *layers):
            return function(torch.quantize_per_tensor(x, 0.03, 125, torch.quint8), *layers).dequantize()

        return Applied(whole, *layers)

    operators = torch.ops.quantized
    return {
        "int8 convolution": rounded(lambda x, f: f(x), layer(nnq.Conv2d(4, 6, 3, 2, 1))),
        "int8 depthwise": rounded(lambda x, f: f(x), layer(ConvReLU2d(4, 4, 3, groups=4))),
        "int8 linear": rounded(lambda x, f: f(F.adaptive_avg_pool2d(x, 1).flatten(1)), layer(nnq.Linear(4, 5))),
        "int8 arithmetic": rounded(lambda x: operators.mul(operators.add_relu(x, x, 0.05, 10), x, 0.1, 20)),
    }


def layouts_of(name: str) -> list[bool]:
    """Whether the input is NHWC. PyTorch's converter refuses some layouts, and slices NHWC along the wrong dim."""
    if name == "prelu" or name.startswith("int8"):
        return [True]
    return [False] if name == "slice" else [False, True]


def check_driver(name: str, module: nn.Module, opcodes: set[int]) -> float:
    """PyTorch's converter and loader on our driver."""
    x, is_quantized = torch.randn(2, 4, 6, 8), name.startswith("int8")
    traced, errors = torch.jit.trace(module.eval(), x), []
    for is_nhwc in layouts_of(name):
        x.nnapi_nhwc = is_nhwc
        words = process_for_nnapi(traced, [x])[1].tolist()
        opcodes.update(words[6 + 4 * words[1] + 3 * words[2] :][: 3 * words[3] : 3])
        pair = [convert_model_to_nnapi(traced, [x])(x).numpy()], [module(x).numpy()]
        errors.append(compare_noise(*pair, "call 0", MIN_SNR) if is_quantized else compare(*pair, "call 0"))
    return max(errors)


def run_with_pytorch(program: Path, inputs: list[np.ndarray]) -> list[np.ndarray]:
    """Take the one NNAPI call out of a program, as docs/nnapi.md lays it out, and give it to PyTorch's loader."""
    file = deserialize_pte_binary(program.read_bytes())
    plan = file.program.execution_plan[0]
    if [delegate.id for delegate in plan.delegates] != ["NnapiBackend"] or any(
        "view" not in op.name for op in plan.operators
    ):
        raise Failure(f"it is not one NNAPI call: {[each.id for each in plan.delegates]}, {plan.operators}")
    blob = file.program.backend_delegate_data[plan.delegates[0].processed.index].data
    weight_count, description_bytes = struct.unpack_from("<II", blob, 8)
    keys_end = 16 + 32 * weight_count
    description = json.loads(blob[keys_end : keys_end + description_bytes])
    model = torch.frombuffer(bytearray(blob[keys_end + description_bytes :]), dtype=torch.int32)
    entries = [file.named_data.pte_data[blob[at : at + 32].decode()] for at in range(16, keys_end, 32)]
    weights = [
        torch.frombuffer(bytearray(file.named_data.buffers[each.buffer_index]), dtype=torch.uint8) for each in entries
    ]

    compilation = torch.classes._nnapi.Compilation()
    compilation.init(model, weights)
    given = [
        torch.tensor(x).permute(port["order"]).contiguous()
        for x, port in zip(inputs, description["inputs"], strict=True)
    ]
    outputs = [torch.empty([int(port["shape"][dim]) for dim in port["order"]]) for port in description["outputs"]]
    compilation.run(given, outputs)
    return [
        y.numpy().transpose(np.argsort(port["order"])) for y, port in zip(outputs, description["outputs"], strict=True)
    ]


def check_blob(runner: Runner, case: Path, is_quantized: bool) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        outputs = run_with_pytorch(runner.convert(case, Path(scratch)), load_arrays(case / "call_0", "input"))
    pair = outputs, load_arrays(case / "call_0", "expected")
    return compare_noise(*pair, "call 0", MIN_SNR) if is_quantized else compare(*pair, "call 0")


def beyond_pytorch() -> nn.Module:
    """The operators that PyTorch's converter refuses."""

    def forward(x, dilated, grouped):
        x = F.hardswish(grouped(F.pad(dilated(x).tanh(), (1, 0, 0, 2), value=0.5)))
        x = F.interpolate(F.elu(x), (5, 7), mode="bilinear").permute(0, 3, 1, 2)
        return x @ x.mean(1, keepdim=True).transpose(2, 3)

    return Applied(forward, nn.Conv2d(4, 6, 3, padding=2, dilation=2), nn.Conv2d(6, 4, 3, groups=2))


def per_tensor_int8(module: nn.Module, x: torch.Tensor) -> nn.Module:
    quantizer = XNNPACKQuantizer().set_global(get_symmetric_quantization_config(is_per_channel=False))
    observed = prepare_pt2e(torch.export.export(module.eval(), (x,)).module(), quantizer)
    observed(x)
    return convert_pt2e(observed)


def check_module(runner: Runner, module: nn.Module, is_quantized: bool) -> float:
    x = torch.randn(1, 3, 8, 8) if is_quantized else torch.randn(2, 4, 6, 8)
    with tempfile.TemporaryDirectory() as case:
        write_case(Case(per_tensor_int8(module, x) if is_quantized else module.eval(), [(x,)]), Path(case))
        return check_blob(runner, Path(case), is_quantized)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("names", nargs="*")
    args = parse_arguments(parser, sys.argv[1:], timeout=600)
    args.convert_options += ["--backend", "nnapi", "--nnapi-feature-level", "6"]
    runner, opcodes = Runner(args), set()
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    torch.backends.quantized.engine = "qnnpack"

    def count_opcodes() -> float:
        if len(opcodes) < OPCODES_OF_PYTORCH:
            raise Failure(f"only {sorted(opcodes)} were emitted")
        return 0

    modules = float_modules() | quantized_modules()
    checks = {f"driver: {name}": partial(check_driver, name, module, opcodes) for name, module in modules.items()}
    checks["driver: all of PyTorch's operations"] = count_opcodes
    for name, module in {**float_modules(), "beyond PyTorch": beyond_pytorch()}.items():
        if name != "slice":  # On its own, ptec does not delegate it.
            checks[f"blob: {name}"] = partial(check_module, runner, module, False)
    checks["blob: int8"] = partial(check_module, runner, small_cnn(), True)
    checks |= {f"blob: {name}": partial(check_blob, runner, args.cases / name, False) for name in args.names}

    failed = 0
    for name, check in checks.items():
        try:
            with torch.no_grad():
                print(f"ok    {name}  {check():.1e}", flush=True)
        except Exception as failure:  # PyTorch's converter raises the base class.
            failed += 1
            print(f"FAIL  {name}  {one_line(failure)}", flush=True)
    print(f"{len(checks) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
