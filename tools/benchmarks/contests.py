"""Who is measured against whom. A time counts only if the process that took it gave PyTorch's answers."""

from __future__ import annotations

import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from answers import Failure, compare, compare_noise, load_arrays
from models import HEADLINE_MODELS, Model
from processes import (
    CHROMIUM,
    HERE,
    ONNXRUNTIME_WEB,
    PTEC_NATIVE,
    PTEC_NODE,
    PTEC_NODE_PLAIN_SIMD,
    ROOT,
    Command,
    execute,
    processor_has,
    stock_python,
    torch_python,
)

THREAD_COUNTS = [1, 2]
SYSTEM_COMPILER: Command = ["env", "CXX=g++"]
INTEGER_MODES = ["int8", "int8-dynamic", "int4"]
MODES = [*INTEGER_MODES, "fp16"]

# Random weights bear rounding far worse than trained ones; this only shows that the program computes the model.
compare_quantized = partial(compare_noise, min_snr=3)

# Gives the milliseconds of one turn.
type Contestant = Callable[[Model], float]
type Judge = Callable[[Sequence[np.ndarray], Sequence[np.ndarray], str], float]
type ProgramOf = Callable[[Model], Path]


def ours(model: Model) -> Path:
    return model.ptec_program()


def onnx(model: Model) -> Path:
    return model.onnx


def timed(command: Command) -> tuple[float, str]:
    start = time.perf_counter()
    output = execute(command)
    return 1000 * (time.perf_counter() - start), output


def checked_call(
    runtime: Command, words: Command, model: Model, threads: int, judge: Judge = compare
) -> tuple[float, str]:
    """`runtime` has ptec's `run` and `bench` commands. Returns the whole process's milliseconds, and its output."""
    with tempfile.TemporaryDirectory() as out:
        result = timed([*runtime, *words, "--call", model.call, "--threads", str(threads), "--output-dir", out])
        judge(load_arrays(Path(out, "call_0"), "output"), load_arrays(model.call, "expected"), "call 0")
    return result


def inference(runtime: Command, program: ProgramOf, threads: int, judge: Judge = compare) -> Contestant:
    def turn(model: Model) -> float:
        _, report = checked_call(runtime, ["bench", program(model), "--json"], model, threads, judge)
        return float(json.loads(report)["median_ms"])

    return turn


def first_result(runtime: Command, program: ProgramOf) -> Contestant:
    return lambda model: checked_call(runtime, ["run", program(model)], model, threads=1)[0]


def conversion(command: Callable[[Model, Path], Command]) -> Contestant:
    """`command` is a whole process that writes OUT/NAME/xnnpack.pte."""

    def turn(model: Model) -> float:
        with tempfile.TemporaryDirectory() as out:
            Path(out, model.name).mkdir()
            milliseconds, _ = timed(command(model, Path(out)))
            checked_call(PTEC_NATIVE, ["run", Path(out, model.name, "xnnpack.pte")], model, threads=2)
        return milliseconds

    return turn


@dataclass
class Contest:
    title: str
    contestants: Mapping[str, Contestant]
    ratios: list[tuple[str, str]]  # Ours, then the peer that it is compared with.
    models: Callable[[], list[Model]] | None = None  # In place of those that the user chose.

    def measure(self, model: Model, rounds: int) -> dict[str, float]:
        """Take turns, so that a slow spell of the machine falls on everyone, and keep each one's median."""
        turns = [{name: self.turn(name, model) for name in self.contestants} for _ in range(rounds)]
        return {name: statistics.median(turn[name] for turn in turns) for name in self.contestants}

    def turn(self, name: str, model: Model) -> float:
        try:
            return self.contestants[name](model)
        except Failure as failure:
            raise Failure(f"{name} on {model.name}: {failure}") from failure


def threads_text(threads: int) -> str:
    return f"{threads} thread{'s' if threads > 1 else ''}"


def conversion_contest() -> Contest:
    def ptec(cli: Command) -> Contestant:
        return conversion(lambda model, out: [*cli, "convert", model.archive, "-o", out / model.name / "xnnpack.pte"])

    contestants = {
        "ptec": ptec(PTEC_NATIVE),
        "ptec in Node": ptec(PTEC_NODE),
        "ExecuTorch": conversion(Model.executorch_conversion),
    }
    return Contest("Conversion, whole process", contestants, [("ptec", "ExecuTorch"), ("ptec in Node", "ExecuTorch")])


def node_contest(threads: int) -> Contest:
    peer = "onnxruntime-web"
    contestants = {"ptec": inference(PTEC_NODE, ours, threads)}
    if threads == 1:
        contestants["ptec without relaxed SIMD"] = inference(PTEC_NODE_PLAIN_SIMD, ours, threads)
    ratios = [(name, peer) for name in contestants]
    contestants[peer] = inference(ONNXRUNTIME_WEB, onnx, threads)
    return Contest(f"Inference in Node, {threads_text(threads)}", contestants, ratios)


def native_contest(threads: int) -> Contest:
    peer = stock_python(HERE / "native_peer.py")
    contestants = {
        "ptec": inference(PTEC_NATIVE, ours, threads),
        "ExecuTorch": inference(peer, lambda model: model.executorch_program, threads),
        "ExecuTorch on ptec's file": inference(peer, ours, threads),
        "ONNX Runtime": inference(peer, onnx, threads),
        "OpenVINO": inference(stock_python(HERE / "openvino_peer.py"), onnx, threads),
    }
    ratios = [("ptec", name) for name in ["ExecuTorch", "ONNX Runtime", "OpenVINO"]]
    ratios.append(("ExecuTorch on ptec's file", "ExecuTorch"))
    return Contest(f"Native inference, {threads_text(threads)}", contestants, ratios)


def quantized_contest(place: str, runtime: Command, peer: tuple[str, Command] | None = None) -> Contest:
    """Each mode against our own float32 and, if there is a peer, against its conversion to that mode."""
    contestants = {"fp32": inference(runtime, ours, 1)}
    for mode in MODES:
        contestants[mode] = inference(runtime, partial(Model.ptec_program, mode=mode), 1, compare_quantized)
    ratios = [(mode, "fp32") for mode in MODES]
    if peer:
        name, command = peer
        for mode in INTEGER_MODES:
            program = partial(Model.quantized_onnx, mode=mode)
            contestants[f"{name} {mode}"] = inference(command, program, 1, compare_quantized)
            ratios.append((mode, f"{name} {mode}"))
    return Contest(f"Quantized inference {place}, 1 thread", contestants, ratios)


def quantized_contests() -> Iterator[Contest]:
    yield quantized_contest("natively", PTEC_NATIVE, ("ONNX Runtime", stock_python(HERE / "native_peer.py")))
    if processor_has("avx512f") or processor_has("avx_vnni"):
        yield quantized_contest("with AVX2 alone", ["env", "PTEC_INSTRUCTION_SET=avx2", *PTEC_NATIVE])
    yield quantized_contest("in Node", PTEC_NODE, ("onnxruntime-web", ONNXRUNTIME_WEB))


def conversions() -> Iterator[Contest]:
    yield conversion_contest()


def wasm() -> Iterator[Contest]:
    return map(node_contest, THREAD_COUNTS)


def chromium() -> Iterator[Contest]:
    for threads in THREAD_COUNTS:
        contestants = {
            "ptec": inference(CHROMIUM, ours, threads),
            "onnxruntime-web": inference(CHROMIUM, onnx, threads),
        }
        yield Contest(f"Inference in Chromium, {threads_text(threads)}", contestants, [("ptec", "onnxruntime-web")])


def start() -> Iterator[Contest]:
    contestants = {"ptec": first_result(PTEC_NODE, ours), "onnxruntime-web": first_result(ONNXRUNTIME_WEB, onnx)}
    yield Contest("First result in Node, whole process", contestants, [("ptec", "onnxruntime-web")])


def native() -> Iterator[Contest]:
    return map(native_contest, THREAD_COUNTS)


def quantized() -> Iterator[Contest]:
    for contest in quantized_contests():
        yield replace(contest, models=lambda: [Model(name) for name in HEADLINE_MODELS])

    def bare_xnnpack(_: Model) -> float:
        return float(execute([ROOT / "build/native/bin/bare_xnnpack"]))

    peer = stock_python(HERE / "native_peer.py")
    contestants = {
        "ptec": inference(PTEC_NATIVE, ours, 1, compare_quantized),
        "ExecuTorch": inference(peer, lambda model: model.executorch_program, 1, compare_quantized),
        "bare XNNPACK": bare_xnnpack,
    }
    ratios = [("ptec", "ExecuTorch"), ("ptec", "bare XNNPACK")]
    yield Contest("Native int8 from PT2E, 1 thread", contestants, ratios, lambda: [Model("mobilenet_v2", group="pt2e")])


def packages() -> Iterator[Contest]:
    peer = torch_python(HERE / "aoti_peer.py")

    def compile_ours(model: Model) -> float:
        words: Command = ["convert", model.archive, "-o", model.folder / "ptec.pt2", "--backend", "aot"]
        return timed([*SYSTEM_COMPILER, *PTEC_NATIVE, *words, "--aot-flag", "-march=native"])[0]

    def compile_theirs(model: Model) -> float:
        # Without Sleef loaded, Inductor's probe for vector instructions fails in conda-forge's build.
        sleef = f"LD_PRELOAD={Path(peer[0]).parents[1]}/lib/libsleef.so"
        words: Command = ["compile", model.archive, model.folder / "inductor.pt2"]
        with tempfile.TemporaryDirectory() as cache:
            return timed([*SYSTEM_COMPILER, sleef, f"TORCHINDUCTOR_CACHE_DIR={cache}", *peer, *words])[0]

    def models() -> list[Model]:
        return [Model(name) for name in ["mobilenet_v2", "resnet18", "minilm"]]

    ratios = [("ptec", "AOTInductor")]
    yield Contest(
        "Compiling a package, whole process", {"ptec": compile_ours, "AOTInductor": compile_theirs}, ratios, models
    )
    for threads in THREAD_COUNTS:
        contestants = {
            "ptec": inference(peer, lambda model: model.folder / "ptec.pt2", threads),
            "AOTInductor": inference(peer, lambda model: model.folder / "inductor.pt2", threads),
        }
        yield Contest(f"Packages in PyTorch's loader, {threads_text(threads)}", contestants, ratios, models)


SUITES = {
    "conversion": conversions,
    "wasm": wasm,
    "chromium": chromium,
    "start": start,
    "native": native,
    "quantized": quantized,
    "packages": packages,
}
