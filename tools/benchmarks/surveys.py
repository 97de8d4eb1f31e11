"""Measurements that are no contest between runtimes on the models. Each gives a section of Markdown."""

from __future__ import annotations

import json
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from answers import Failure, compare
from contests import MODES, checked_call, compare_quantized, inference, ours, timed
from language_models import generation
from models import Model
from processes import HERE, PTEC_NATIVE, ROOT, Command, execute, torch_python
from report import section

UNITS = {"B": 1, "KB": 1e3, "MB": 1e6, "GB": 1e9}


def deep_network(nodes: int) -> str:
    """Text IR in which one node in five stays outside the delegate."""
    blocks = [
        f"%a{i} = aten::linear(%x{i}, %w); %b{i} = aten::relu(%a{i}); %c{i} = aten::sqrt(%b{i});"
        f" %d{i} = aten::mul.Tensor(%c{i}, %a{i}); %x{i + 1} = aten::add.Tensor(%d{i}, %x{i})"
        for i in range(nodes // 5)
    ]
    return "\n".join(["graph(%x0: f32[4, 8], %w: f32[8, 8]) {", *blocks, f"return %x{len(blocks)}", "}"])


def scaling(_: list[Model], rounds: int) -> str:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "deep.ir")
        for nodes in [1_000, 10_000, 100_000]:
            model.write_text(deep_network(nodes))
            command: Command = [*PTEC_NATIVE, "convert", model, "-o", model.with_suffix(".pte")]
            milliseconds = statistics.median(timed(command)[0] for _ in range(max(rounds, 3)))
            rows.append([f"{nodes:,}", f"{milliseconds:,.0f}", f"{1000 * milliseconds / nodes:.0f}"])
    remark = "Natively, on a residual network in text IR that leaves the delegate at every fifth node."
    return section("Conversion of large graphs", ["Nodes", "Whole process (ms)", "For each node (µs)"], rows, remark)


def memory_in_summary(summary: str) -> list[float]:
    """The bytes that `convert` says it planned, and then those that are in use at once."""
    line = next(line for line in summary.splitlines() if "in use at once" in line)
    return [float(number) * UNITS[unit] for number, unit in re.findall(r"([\d.]+) (\w?B)", line)]


def memory(models: list[Model], _: int) -> str:
    def cells(model: Model, backend: str) -> list[str]:
        with tempfile.TemporaryDirectory() as scratch:
            summary = execute([*PTEC_NATIVE, "convert", model.archive, "-o", Path(scratch, "a"), "--backend", backend])
        planned, live = memory_in_summary(summary)
        return [f"{planned / 1e6:.1f}", f"{planned / live:.2f}x"]

    rows = [[model.name, *cells(model, "xnnpack"), *cells(model, "portable")] for model in models]
    header = ["Model", "xnnpack (MB)", "of the peak", "portable (MB)", "of the peak"]
    remark = "The arena, beside the most that its tensors need at once. Tensors inside a delegate are not in it."
    return section("Planned memory", header, rows, remark)


def size(models: list[Model], _: int) -> str:
    def megabytes(model: Model, mode: str) -> str:
        return f"{model.ptec_program(mode).stat().st_size / 1e6:.1f}"

    rows = [[model.name, *(megabytes(model, mode) for mode in ["none", *MODES])] for model in models]
    return section("File size", ["Model", "fp32", *MODES], rows, "The whole `.pte`, in megabytes.")


def loaded_size(models: list[Model], _: int) -> str:
    def bytes_after_loading(program: Path) -> int:
        report = execute([*PTEC_NATIVE, "bench", program, "--threads", "1", "--runs", "1", "--json"])
        return int(json.loads(report)["load_memory_bytes"])

    with tempfile.TemporaryDirectory() as scratch:
        execute([*PTEC_NATIVE, "convert", ROOT / "examples/digits/model.pt2", "-o", Path(scratch, "tiny.pte")])
        idle = bytes_after_loading(Path(scratch, "tiny.pte"))

    def ratio(program: Path) -> str:
        return f"{(bytes_after_loading(program) - idle) / program.stat().st_size:.2f}x"

    rows = [[model.name, *(ratio(model.ptec_program(mode)) for mode in ["none", *MODES])] for model in models]
    remark = (
        "The most that the native process holds until it has loaded a program, beyond a tiny one, over the file's size."
    )
    return section("Memory for weights", ["Model", "fp32", *MODES], rows, remark)


# What is chosen, the model with that choice, and its twin without.
CHOICES = [
    ("`Dim` with no minimum, against `min=1`", "batch_from_0", "batch_from_1"),
    *(
        (f"{name} in {dtype}, against float32", f"{name}_{dtype}", f"{name}_float32")
        for name in ("mobilenet_v2", "minilm")
        for dtype in ("float16", "bfloat16")
    ),
    ("4 of 32 experts, against 4 of 4, for one token", "32_experts_1_tokens", "4_experts_1_tokens"),
    ("The same for 512 tokens", "32_experts_512_tokens", "4_experts_512_tokens"),
]


def choices(_: list[Model], rounds: int) -> str:
    def turn(model: Model) -> float:
        # Eager PyTorch rounds a 16-bit model after every layer, and ptec does not.
        judge = compare_quantized if model.name.endswith("16") else compare
        return inference(PTEC_NATIVE, ours, threads=1, judge=judge)(model)

    rows = []
    for choice, *names in CHOICES:
        chosen, twin = (Model(name, group="twins") for name in names)
        turns = [(turn(chosen), turn(twin)) for _ in range(rounds)]
        time, twin_time = map(statistics.median, zip(*turns, strict=True))
        growth = chosen.ptec_program().stat().st_size / chosen.archive.stat().st_size
        rows.append([choice, f"{time:.2f}", f"{twin_time:.2f}", f"{time / twin_time:.2f}x", f"{growth:.2f}x"])
    header = ["Choice", "With it (ms)", "Without (ms)", "Time", "File, against its archive"]
    return section("Ordinary choices", header, rows, f"Natively on 1 thread. Medians of {rounds} interleaved rounds.")


def page(_: list[Model], rounds: int) -> str:
    def turn(model: Model) -> dict[str, float]:
        with tempfile.TemporaryDirectory() as scratch:
            program = Path(scratch, "page.pte")
            figures: dict[str, float] = json.loads(execute(["node", HERE / "page.mjs", model.archive, program]))
            checked_call(PTEC_NATIVE, ["run", program], model, threads=2)
        return figures

    rows = []
    for model in map(Model, ["resnet50", "swin_t"]):
        turns = [turn(model) for _ in range(rounds)]
        medians = [statistics.median(each[key] for each in turns) for key in ["convert", "boxes", "unfold", "pause"]]
        rows.append([model.name, *(f"{median:,.0f}" for median in medians)])
    header = ["Model", "To the download link (ms)", "Boxes", "To unfold them all (ms)", "Longest pause (ms)"]
    return section("The page in Chromium", header, rows, "A pause is a task of 50 ms or more on the page's own thread.")


def python_call(_: list[Model], rounds: int) -> str:
    """The model is tiny, because a larger one's time varies by more than the difference."""
    digits, runs = ROOT / "examples/digits", "50000"
    with tempfile.TemporaryDirectory() as scratch:
        program, call = Path(scratch, "digits.pte"), digits / "call_0"
        execute([*PTEC_NATIVE, "convert", digits / "model.pt2", "-o", program])
        commands: list[Command] = [
            torch_python(HERE / "python_call.py", program, call, runs),
            [*PTEC_NATIVE, "bench", program, "--call", call, "--threads", "1", "--runs", runs, "--json"],
        ]
        turns = [[1000 * json.loads(execute(command))["median_ms"] for command in commands] for _ in range(rounds)]
    python, cpp = map(statistics.median, zip(*turns, strict=True))
    row = [f"{python:.1f}", f"{cpp:.1f}", f"{python - cpp:.1f}"]
    header = ["From Python (µs)", "From C++ (µs)", "Difference (µs)"]
    return section("A call of the digits model", header, [row], f"Medians of {rounds} interleaved rounds.")


def operators(pattern: str) -> str:
    """It takes minutes, so its progress goes straight to the terminal."""
    done = subprocess.run(torch_python(HERE / "operators.py", pattern), stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise Failure("the benchmark of single operators stopped")
    return done.stdout.strip()


SURVEYS = {
    "size": size,
    "loaded-size": loaded_size,
    "page": page,
    "python-call": python_call,
    "scaling": scaling,
    "memory": memory,
    "choices": choices,
    "generation": generation,
}
