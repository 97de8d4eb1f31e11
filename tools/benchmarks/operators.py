"""Time single operators beside eager PyTorch on one thread, check their answers, and print a Markdown section."""

from __future__ import annotations

import ctypes
import json
import re
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from answers import Failure, compare, load_arrays
from operator_cases import CASES, OperatorCase
from processes import PTEC_NATIVE, Command, execute, say
from report import section
from surveys import memory_in_summary

SCALES = [1, 10]
SLOWEST_RATIO = 3
# Ten times the work may take this many times the memory or the time, which leaves room for a logarithm.
STEEPEST_GROWTH = 15
MIN_RUNS, MAX_RUNS, TIMED_SECONDS = 3, 50, 0.1
# Other work on the machine only ever adds time, so an operator that misses a limit gets this many tries.
TRIES = 3
# A child's peak memory starts from its parent's, so ptec is started by a shell, not by this large process.
FRESH_PROCESS: Command = ["sh", "-c", '"$@"; exit', "sh"]


@dataclass
class Cost:
    milliseconds: float
    peak_bytes: int


@dataclass
class Comparison:
    ours: Cost
    eager: Cost
    planned_bytes: float

    @property
    def time_ratio(self) -> float:
        return self.ours.milliseconds / self.eager.milliseconds

    @property
    def memory_ratio(self) -> float:
        return self.ours.peak_bytes / self.eager.peak_bytes


class OneOperator(nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        return list(tree_leaves(self.function(*inputs)))


def process_bytes(field: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0])


def added_peak_bytes(call: Callable[[], Any]) -> int:
    ctypes.CDLL(None).malloc_trim(0)  # Or the call would reuse pages that are counted already.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = process_bytes("VmRSS")
    _results = call()
    return process_bytes("VmHWM") - before


def count_runs(milliseconds: float) -> int:
    return max(MIN_RUNS, min(MAX_RUNS, int(1000 * TIMED_SECONDS / milliseconds)))


def milliseconds_of(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)


def export_and_run_eagerly(case: OperatorCase, scale: int, folder: Path) -> Cost:
    """Also writes the case to `folder`, as the conformance tests lay it out."""
    torch.manual_seed(0)
    module, inputs = OneOperator(case.function).eval(), case.inputs(scale)
    program = torch.export.export(module, tuple(inputs))
    program.example_inputs = None
    torch.export.save(program, folder / "model.pt2")
    (folder / "call_0").mkdir()
    for stem, tensors in [("input", inputs), ("expected", module(*inputs))]:
        for i, tensor in enumerate(tensors):
            np.save(folder / "call_0" / f"{stem}_{i}.npy", tensor.contiguous().numpy())

    def call() -> Any:
        return case.function(*inputs)

    peak = added_peak_bytes(call) + sum(tensor.nbytes for tensor in [*inputs, *module.parameters()])
    return Cost(min(milliseconds_of(call) for _ in range(count_runs(milliseconds_of(call)))), peak)


def convert(folder: Path) -> float:
    """Returns the bytes that the file plans, which the stock runtime uses in full."""
    summary = execute([*PTEC_NATIVE, "convert", folder / "model.pt2", "-o", folder / "model.pte"])
    return memory_in_summary(summary)[0]


def run_converted(folder: Path, runs: int) -> Cost:
    call = folder / "call_0"
    with tempfile.TemporaryDirectory() as out:
        options: Command = ["--call", call, "--threads", "1", "--runs", str(runs), "--output-dir", out, "--json"]
        report = json.loads(execute([*FRESH_PROCESS, *PTEC_NATIVE, "bench", folder / "model.pte", *options]))
        compare(load_arrays(Path(out, "call_0"), "output"), load_arrays(call, "expected"), "call 0")
    return Cost(report["min_ms"], report["peak_memory_bytes"])


def measure(case: OperatorCase, scale: int, idle_bytes: int) -> Comparison:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        eager = export_and_run_eagerly(case, scale, folder)
        planned = convert(folder)
        ours = run_converted(folder, count_runs(eager.milliseconds))
    return Comparison(Cost(ours.milliseconds, max(ours.peak_bytes - idle_bytes, 0)), eager, planned)


def grows_too_fast(usual: Comparison, large: Comparison) -> bool:
    """Both runtimes slow down once the data outgrow a cache, so time must also lose ground to eager."""
    loses_ground = large.time_ratio > max(2 * usual.time_ratio, 1)
    slows = loses_ground and large.ours.milliseconds > STEEPEST_GROWTH * usual.ours.milliseconds
    swells = large.memory_ratio > max(2 * usual.memory_ratio, SLOWEST_RATIO)
    return slows or swells or large.planned_bytes > STEEPEST_GROWTH * usual.planned_bytes


def is_too_slow(pair: list[Comparison]) -> bool:
    return max(each.time_ratio for each in pair) > SLOWEST_RATIO


def with_fastest_times(first: Comparison, second: Comparison) -> Comparison:
    def fastest(a: Cost, b: Cost) -> Cost:
        return replace(a, milliseconds=min(a.milliseconds, b.milliseconds))

    return replace(first, ours=fastest(first.ours, second.ours), eager=fastest(first.eager, second.eager))


def measure_at_each_scale(case: OperatorCase, idle_bytes: int) -> list[Comparison]:
    pair = [measure(case, scale, idle_bytes) for scale in SCALES]
    for _ in range(TRIES - 1):
        if is_too_slow(pair) or grows_too_fast(*pair):
            again = [measure(case, scale, idle_bytes) for scale in SCALES]
            pair = list(map(with_fastest_times, pair, again))
    return pair


def markdown(results: dict[str, list[Comparison]]) -> str:
    rows = [
        [
            name,
            *(f"{each.eager.milliseconds:.2f}" for each in pair),
            *(f"{each.time_ratio:.2f}x" for each in pair),
            *(f"{each.memory_ratio:.1f}x" for each in pair),
            *(f"{each.planned_bytes / 1e6:.1f}" for each in pair),
        ]
        for name, pair in results.items()
    ]
    columns = ["Eager (ms)", "Time", "Peak memory", "Planned (MB)"]
    header = ["Operator", *(title for column in columns for title in [column, "at 10x"])]
    mean = statistics.geometric_mean(each.time_ratio for pair in results.values() for each in pair)
    slow = [name for name, pair in results.items() if is_too_slow(pair)]
    steep = [name for name, pair in results.items() if grows_too_fast(*pair)]
    remark = (
        "Time and peak memory are ptec's divided by eager PyTorch's, so here a ratio below 1 is better."
        f" The geometric mean of the time over {len(results)} operators is {mean:.2f}x."
        f" Over {SLOWEST_RATIO}x: {', '.join(slow) or 'none'}."
        f" Growing faster than the job: {', '.join(steep) or 'none'}."
    )
    return section("Single operators, 1 thread", header, rows, remark)


def main(pattern: str) -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    chosen = {name: case for name, case in CASES.items() if re.search(pattern, name)}
    if not chosen:
        sys.exit(f"no operator matches {pattern!r}; choose from {', '.join(CASES)}")
    idle_bytes = measure(OperatorCase(torch.neg, lambda _: [torch.ones(4)]), 1, idle_bytes=0).ours.peak_bytes
    results = {}
    for name, case in chosen.items():
        say(f"Single operators: {name}")
        try:
            results[name] = measure_at_each_scale(case, idle_bytes)
        except Failure as failure:
            sys.exit(f"{name}: {failure}")
    print(markdown(results))


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "")
