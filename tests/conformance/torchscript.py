#!/usr/bin/env python3
"""Convert traced and scripted TorchScript files, and compare with what LibTorch gives for them.

The command line needs its LibTorch plugin.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torchvision
from torch import Tensor, nn
from torch.ao import quantization
from torch.utils._pytree import tree_leaves

from answers import Failure, compare, compare_noise
from runner import CASE_ERRORS, Runner, one_line, parse_arguments, require_success
from zoo import MODELS


@dataclass
class Case:
    module: torch.jit.ScriptModule
    calls: list[tuple[Tensor, ...]]
    examples: int = 1  # How many of the calls `convert` is given.
    refusal: str = ""
    min_snr: float = 0  # Integer kernels round differently from each other, so their models are judged by this, in dB.
    engine: str = "x86"  # Whose integer kernels give the expected answers.


def traced(name: str) -> Case:
    case = MODELS[name]()
    return Case(torch.jit.trace(case.module, case.calls[0], check_trace=False), case.calls)


def bert() -> Case:
    def call(length: int) -> tuple[Tensor, ...]:
        return torch.randint(5, 1000, (1, length)), (torch.arange(length) < length - 2).long()[None]

    return Case(traced("minilm").module, [call(length) for length in (8, 21, 64, 37)], examples=3)


class Accumulator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Linear(4, 4)
        self.register_buffer("total", torch.ones(4))

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        y = self.layer(x)
        y[:, 1:3] *= torch.tensor([2.0, -3.0])
        for _ in range(2):
            self.total += y.sum(0)
        return {"flat": y.reshape(x.size(0) * 4), "total": self.total.clone()}


class BranchesOnValue(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x + 1 if bool(x.sum() > 0) else x - 1


class BranchesOnState(Accumulator):
    def forward(self, x: Tensor) -> Tensor:
        y = x + 1 if bool(self.total[0] > 1) else x - 1
        self.total += 1
        return y


class RebindsBuffer(Accumulator):
    def forward(self, x: Tensor) -> Tensor:
        self.total = self.total + x.sum(0)
        return self.total * 2


class BranchesOnSize(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.sin() if x.size(0) > 4 else x.cos()


class CountsMatches(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x * x[x > 0].size(0) + x[x > 0].sum()


class ReturnsOnlyCount(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x * x[x > 0].size(0)


class ReadsList(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        values: list[int] = x[0].long().tolist()
        return x * values[0]


def scripted(module: nn.Module, batches: tuple[int, ...] = (2,), examples: int = 1, refusal: str = "") -> Case:
    return Case(torch.jit.script(module.eval()), [(torch.randn(n, 4),) for n in batches], examples, refusal)


def scripted_resnet() -> Case:
    case = MODELS["resnet18"]()
    return Case(torch.jit.script(case.module), case.calls)


class QuantizedLayers(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.enter, self.leave = quantization.QuantStub(), quantization.DeQuantStub()
        self.conv, self.relu = nn.Conv2d(3, 8, 3, padding=2, dilation=2), nn.ReLU()
        self.depthwise = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.ReLU6(inplace=True))
        self.sum, self.product, self.join = (nn.quantized.FloatFunctional() for _ in range(3))
        self.line = nn.Sequential(nn.Conv1d(16, 4, 3, stride=2), nn.Hardswish())
        self.head = nn.Linear(28, 32)

    def forward(self, x: Tensor) -> Tensor:
        x = self.relu(self.conv(self.enter(x)))
        y = self.sum.add_relu(self.depthwise(x), x)
        y = nn.functional.max_pool2d(self.join.cat([self.product.mul(y, x.sigmoid()), x], 1), 2)
        return self.leave(self.head(self.line(y.flatten(2)).relu_().flatten(1)))


class WritesQuantizedView(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        y = torch.quantize_per_tensor(x, 0.05, 128, torch.quint8)
        y[0].relu_()
        return y.dequantize()


def statically_quantized(module: nn.Module, shape: tuple[int, ...], config: quantization.QConfig, snr: float) -> Case:
    module.qconfig = config
    calls = [(torch.randn(shape),) for _ in range(3)]
    quantization.prepare(module, inplace=True)
    for call in calls:
        module(*call)
    return Case(torch.jit.trace(quantization.convert(module), calls[0], check_trace=False), calls, min_snr=snr)


def quantized_layers(per_channel: bool) -> Case:
    module = quantization.fuse_modules(QuantizedLayers().eval(), ["conv", "relu"])
    config = quantization.default_per_channel_qconfig if per_channel else quantization.default_qconfig
    return statically_quantized(module, (2, 3, 8, 8), config, snr=35)


def quantized_resnet() -> Case:
    """One rounding that goes the other way spreads through a deep model. With the default 7-bit activations that parts
    PyTorch's own engines by 27 dB, so this has all 8 bits, and the engine that takes them on every processor."""
    module = torchvision.models.quantization.resnet18().eval()
    module.fuse_model()
    config = quantization.QConfig(quantization.MinMaxObserver, quantization.default_per_channel_weight_observer)
    return replace(statically_quantized(module, (1, 3, 64, 64), config, snr=30), engine="qnnpack")


def dynamically_quantized() -> Case:
    module = quantization.quantize_dynamic(nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 16)))
    return replace(scripted(module, (3, 3)), min_snr=35)


CASES: dict[str, Callable[[], Case]] = {
    "mobilenet_v2": lambda: traced("mobilenet_v2"),
    "resnet18": lambda: traced("resnet18"),
    "scripted_resnet18": scripted_resnet,
    "bert": bert,
    "state": lambda: scripted(Accumulator(), (2, 2, 2)),
    "dynamic_batch": lambda: scripted(Accumulator(), (2, 3, 8, 5), examples=3),
    "two_sizes": lambda: scripted(Accumulator(), (2, 8), examples=2, refusal="it needs 3 sizes"),
    "branch_on_value": lambda: scripted(BranchesOnValue(), refusal="reads a tensor's value"),
    "branch_on_state": lambda: scripted(BranchesOnState(), refusal="reads a tensor's value"),
    "branch_on_size": lambda: scripted(BranchesOnSize(), (2, 3, 8), examples=3, refusal="the calls differ"),
    "rebound_buffer": lambda: scripted(RebindsBuffer(), refusal="update that in place"),
    "size_from_data": lambda: scripted(CountsMatches(), refusal="depends on the data"),
    "only_size_from_data": lambda: scripted(ReturnsOnlyCount(), refusal="depends on the data"),
    "tolist": lambda: scripted(ReadsList(), refusal="tolist"),
    "quantized_per_tensor": lambda: quantized_layers(per_channel=False),
    "quantized_per_channel": lambda: quantized_layers(per_channel=True),
    "quantized_resnet18": quantized_resnet,
    "quantized_dynamically": dynamically_quantized,
    "quantized_view": lambda: scripted(WritesQuantizedView(), refusal="changed through a view"),
}


def check_case(runner: Runner, case: Case, scratch: Path) -> str:
    model, program = scratch / "model.pt", scratch / "model.pte"
    case.module.save(model)
    folders = [scratch / "calls" / f"call_{k}" for k in range(len(case.calls))]
    for folder, call in zip(folders, case.calls, strict=True):
        folder.mkdir(parents=True)
        for i, tensor in enumerate(call):
            np.save(folder / f"input_{i}.npy", tensor.numpy())
    words = [word for path in sorted(folders[0].iterdir()) for word in ("--input", path)]
    words += [word for folder in folders[1 : case.examples] for word in ("--call", folder)]
    done = runner.execute(runner.args.cli, "convert", model, "-o", program, *words, *runner.args.convert_options)
    if case.refusal:
        if done.returncode != 1 or case.refusal not in done.stderr or program.exists():
            raise Failure(f"not refused with `{case.refusal}`: exit {done.returncode}: {done.stderr}")
        return "refused"
    require_success(done, "convert")
    torch.backends.quantized.engine = case.engine
    reference, errors = torch.jit.load(model), []
    for k, outputs in enumerate(runner.run(program, folders, scratch)):
        with torch.no_grad(), torch.jit.optimized_execution(False):
            expected = [tensor.numpy() for tensor in tree_leaves(reference(*case.calls[k]))]
        judge = partial(compare_noise, min_snr=case.min_snr) if case.min_snr else compare
        errors.append(judge(outputs, expected, f"call {k}"))
    return f"{max(errors):.1e}"


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="default: every case")
    args = parse_arguments(parser, words, timeout=600)
    warnings.simplefilter("ignore")
    names, failed, runner = args.names or list(CASES), 0, Runner(args)
    for name in names:
        torch.manual_seed(0)
        torch.backends.quantized.engine = Case.engine
        try:
            with tempfile.TemporaryDirectory() as scratch:
                print(f"ok    {name}  {check_case(runner, CASES[name](), Path(scratch))}", flush=True)
        except CASE_ERRORS as failure:
            failed += 1
            print(f"FAIL  {name}  {one_line(failure)}", flush=True)
    runner.close()
    print(f"{len(names) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
