"""Converts and runs one case through a command line. Shared by check.py and opinfo.py."""

from __future__ import annotations

import argparse
import filecmp
import json
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from answers import CallError, Failure, load_arrays, numbered
from stock_runtime import StockRuntime

# Besides Failure, what missing or malformed output files raise.
CASE_ERRORS = (Failure, OSError, ValueError, EOFError)
REDUCTIONS = {"aten::sum.IntList_out", "aten::mean.out"}
RANDOM_KERNELS = {"aten::rand.out", "aten::randn.out", "aten::native_dropout.out"}


class Refusal(Failure):
    """`convert` declined in the documented way: status 1, a cause, and no output file."""


class NeedsNewerRelease(Failure):
    """`inspect` names a later release of ExecuTorch than the one under test."""


def parse_arguments(parser: argparse.ArgumentParser, words: list[str], timeout: float) -> argparse.Namespace:
    """Add the options that a Runner reads, and parse. Words after `--` go to `convert`."""
    parser.add_argument("--cli", type=shlex.split, default="build/native/bin/ptec", help="default: %(default)s")
    parser.add_argument("--backend", help="passed to `convert`")
    parser.add_argument("--stock", action="store_true", help="run on ExecuTorch's runtime, with its basic operators")
    parser.add_argument("--same-bytes-as", type=shlex.split, metavar="CLI", help="must convert to identical bytes")
    parser.add_argument("--timeout", type=float, default=timeout, help="seconds for a command (default: %(default)s)")
    parser.epilog = "Words after `--` are passed to `convert`."
    split = words.index("--") if "--" in words else len(words)
    args = parser.parse_intermixed_args(words[:split])
    args.convert_options = (["--backend", args.backend] if args.backend else []) + words[split + 1 :]
    return args


def without_mutated_inputs(outputs: list[np.ndarray], call: Path) -> list[np.ndarray]:
    """Drop the leading outputs in which ExecuTorch's format returns the inputs that were mutated."""
    extra = max(len(outputs) - len(numbered(call, "expected")), 0)
    unmatched = iter(load_arrays(call, "input"))
    for output in outputs[:extra]:
        if not any((output.dtype, output.shape) == (array.dtype, array.shape) for array in unmatched):
            return outputs
    return outputs[extra:]


class Runner:
    """For one thread at a time."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.stock = StockRuntime(args.timeout) if args.stock else None

    def close(self) -> None:
        if self.stock:
            self.stock.close()

    def execute(self, cli: list[str], verb: str, *words: str | Path) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                [*cli, verb, *words], capture_output=True, text=True, errors="replace", timeout=self.args.timeout
            )
        except subprocess.TimeoutExpired:
            raise Failure(f"{verb}: no answer in {self.args.timeout:g} s") from None

    def convert_with(self, cli: list[str], model: Path, program: Path) -> None:
        options = [*self.args.convert_options, *(["--require-stock"] if self.stock else [])]
        done = self.execute(cli, "convert", model, "-o", program, *options)
        if done.returncode == 1 and done.stderr.strip() and not program.exists():
            raise Refusal(done.stderr.strip().replace(str(model), model.name))
        require_success(done, "convert")
        if not program.is_file():
            raise Failure("convert wrote no program")

    def convert(self, case: Path, scratch: Path) -> Path:
        model, program = case / "model.pt2", scratch / "model.pte"
        if (case / "checkpoint").is_dir():
            model = case / "checkpoint"
        if not model.exists():  # Or a mistyped name would count as a refusal.
            raise Failure(f"{model} does not exist")
        self.convert_with(self.args.cli, model, program)
        if self.args.same_bytes_as:
            other, other_name = scratch / "other.pte", shlex.join(self.args.same_bytes_as)
            try:
                self.convert_with(self.args.same_bytes_as, model, other)
            except Failure as failure:
                raise Failure(f"{other_name}: {failure}") from failure
            if not filecmp.cmp(program, other, shallow=False):
                raise Failure(f"{other_name} wrote different bytes")
        return program

    def inspect(self, program: Path) -> dict[str, Any]:
        return dict(json.loads(require_success(self.execute(self.args.cli, "inspect", program, "--json"), "inspect")))

    def run(self, program: Path, calls: list[Path], scratch: Path, foreign: bool = False) -> list[list[np.ndarray]]:
        """Return each call's outputs. A foreign program is one that ptec did not write."""
        folder = Path(tempfile.mkdtemp(dir=scratch))
        outputs = (self.run_on_stock if self.stock else self.run_on_ptec)(program, calls, folder)
        if self.stock or foreign:
            return [without_mutated_inputs(arrays, call) for arrays, call in zip(outputs, calls, strict=True)]
        return outputs

    def run_on_ptec(self, program: Path, calls: list[Path], scratch: Path) -> list[list[np.ndarray]]:
        hidden = shutil.ignore_patterns("expected_*")
        copies = [shutil.copytree(call, scratch / call.name, ignore=hidden) for call in calls]
        call_flags = [word for call in copies for word in ("--call", call)]
        if self.args.backend == "aot":
            call_flags.append("--allow-native-code")
        done = self.execute(self.args.cli, "run", program, *call_flags, "--output-dir", scratch / "out")
        if done.returncode == 1:
            raise CallError(f"run: {done.stderr.strip()}")
        require_success(done, "run")
        return load_outputs(scratch / "out", len(calls))

    def run_on_stock(self, program: Path, calls: list[Path], scratch: Path) -> list[list[np.ndarray]]:
        """Run with XNNPACK's weight cache off and then on, as phones have it. That must change no answer."""
        assert self.stock
        report = self.inspect(program)
        if self.stock.is_older_than(release := report.get("oldest_executorch", "0.0")):
            raise NeedsNewerRelease(f"needs ExecuTorch {release}")
        if self.stock.is_older_than("1.2") and any(x.ndim == 0 for x in load_arrays(calls[0], "input")):
            raise NeedsNewerRelease("the Python binding of this release aborts on an input of rank 0")
        if self.stock.is_older_than("1.0") and REDUCTIONS.intersection(report["operators"]) and has_empty_input(calls):
            raise NeedsNewerRelease("this release aborts on a reduction of an empty tensor")
        if missing := set(report["operators_in_file"]) - set(self.stock.facts["operators"]):
            raise Failure(f"neither portable nor primitive in ExecuTorch: {', '.join(sorted(missing))}")
        self.stock.run(program, calls, scratch / "plain")
        outputs = load_outputs(scratch / "plain", len(calls))
        if report["delegates"] and self.stock.facts["switches_cache"]:
            try:
                self.stock.run(program, calls, scratch / "cached", weight_cache=True)
            except Failure as failure:
                raise Failure(f"with the weight cache: {failure}") from failure
            if RANDOM_KERNELS.isdisjoint(report["operators"]):
                require_equal(load_outputs(scratch / "cached", len(calls)), outputs)
        return outputs


def has_empty_input(calls: list[Path]) -> bool:
    return any(x.size == 0 for call in calls for x in load_arrays(call, "input"))


def load_outputs(folder: Path, count: int) -> list[list[np.ndarray]]:
    return [load_arrays(folder / f"call_{k}", "output") for k in range(count)]


def require_equal(cached: list[list[np.ndarray]], plain: list[list[np.ndarray]]) -> None:
    for k, (ours, theirs) in enumerate(zip(cached, plain, strict=True)):
        if not all(np.array_equal(a, b, equal_nan=True) for a, b in zip(ours, theirs, strict=True)):
            raise Failure(f"call {k}: the weight cache changes the answer")


def require_success(done: subprocess.CompletedProcess[str], verb: str) -> str:
    if done.returncode != 0:
        raise Failure(f"{verb}: exit {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def one_line(failure: Exception) -> str:
    return " ".join(str(failure).split())[:700]
