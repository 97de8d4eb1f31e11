"""Who is measured against whom. Every contestant gives PyTorch's answers before it is timed."""

from __future__ import annotations

import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from answers import Failure, compare, load_arrays
from models import Model
from processes import HERE, ONNXRUNTIME_WEB, PTEC_NATIVE, PTEC_NODE, Command, execute, stock_python

THREAD_COUNTS = [1, 2]


class Contestant(Protocol):
    def check(self, model: Model) -> None: ...
    def milliseconds(self, model: Model) -> float: ...


@dataclass
class Inference:
    """A runtime with ptec's `run` and `bench` commands, and the file that it is given."""

    runtime: Command
    program: Callable[[Model], Path]
    threads: int

    def execute(self, verb: str, model: Model, *options: str) -> str:
        call = ["--call", str(model.call), "--threads", str(self.threads)]
        return execute([*self.runtime, verb, self.program(model), *call, *options])

    def check(self, model: Model) -> None:
        with tempfile.TemporaryDirectory() as out:
            self.execute("run", model, "--output-dir", out)
            compare(load_arrays(Path(out, "call_0"), "output"), load_arrays(model.call, "expected"), "call 0")

    def milliseconds(self, model: Model) -> float:
        return float(json.loads(self.execute("bench", model, "--json"))["median_ms"])


@dataclass
class Conversion:
    """A whole process that writes OUT/NAME/xnnpack.pte, and the runtime that checks the file."""

    command: Callable[[Model, Path], Command]
    runtime: Command

    def convert(self, model: Model, out: Path) -> float:
        (out / model.name).mkdir()
        start = time.perf_counter()
        execute(self.command(model, out))
        return 1000 * (time.perf_counter() - start)

    def check(self, model: Model) -> None:
        with tempfile.TemporaryDirectory() as out:
            self.convert(model, Path(out))
            Inference(self.runtime, lambda _: Path(out, model.name, "xnnpack.pte"), threads=1).check(model)

    def milliseconds(self, model: Model) -> float:
        with tempfile.TemporaryDirectory() as out:
            return self.convert(model, Path(out))


@dataclass
class Contest:
    title: str
    contestants: Mapping[str, Contestant]
    ratios: list[tuple[str, str]]  # Ours, then the peer that it is compared with.

    def measure(self, model: Model, rounds: int) -> dict[str, float]:
        """Take turns, so that a slow spell of the machine falls on everyone, and keep each one's median."""
        for name, contestant in self.contestants.items():
            try:
                contestant.check(model)
            except Failure as failure:
                raise Failure(f"{name} on {model.name}: {failure}") from failure
        turns = [{name: each.milliseconds(model) for name, each in self.contestants.items()} for _ in range(rounds)]
        return {name: statistics.median(turn[name] for turn in turns) for name in self.contestants}


def native_peer() -> Command:
    return stock_python(HERE / "native_peer.py")


def conversion() -> Iterator[Contest]:
    def ptec(cli: Command) -> Conversion:
        return Conversion(
            lambda model, out: [*cli, "convert", model.archive, "-o", out / model.name / "xnnpack.pte"], cli
        )

    contestants = {
        "ptec": ptec(PTEC_NATIVE),
        "ptec in Node": ptec(PTEC_NODE),
        "ExecuTorch": Conversion(Model.executorch_conversion, native_peer()),
    }
    yield Contest("Conversion, whole process", contestants, [("ptec", "ExecuTorch"), ("ptec in Node", "ExecuTorch")])


def wasm() -> Iterator[Contest]:
    for threads in THREAD_COUNTS:
        contestants = {
            "ptec": Inference(PTEC_NODE, lambda model: model.ptec_program, threads),
            "onnxruntime-web": Inference(ONNXRUNTIME_WEB, lambda model: model.onnx, threads),
        }
        yield Contest(f"WebAssembly inference in Node, {threads}-thread", contestants, [("ptec", "onnxruntime-web")])


def native() -> Iterator[Contest]:
    for threads in THREAD_COUNTS:
        contestants = {
            "ptec": Inference(PTEC_NATIVE, lambda model: model.ptec_program, threads),
            "ExecuTorch": Inference(native_peer(), lambda model: model.executorch_program, threads),
            "ExecuTorch on ptec's file": Inference(native_peer(), lambda model: model.ptec_program, threads),
            "ONNX Runtime": Inference(native_peer(), lambda model: model.onnx, threads),
        }
        ratios = [("ptec", "ExecuTorch"), ("ptec", "ONNX Runtime"), ("ExecuTorch on ptec's file", "ExecuTorch")]
        yield Contest(f"Native inference, {threads}-thread", contestants, ratios)


SUITES = {"conversion": conversion, "wasm": wasm, "native": native}
