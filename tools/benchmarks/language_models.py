"""A pretrained chat model beside llama.cpp and wllama: converting it, its perplexity, and its tokens a second."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from answers import Failure
from models import Model, cached
from processes import HERE, PTEC_NATIVE, Command, execute, say, stock_python, torch_python
from report import section

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PREFILL, DECODE, DEPTH = 128, 64, 1024
# The perplexity is over this many windows of this many tokens, from chapters on which no setting was chosen.
WINDOWS, WINDOW, CHAPTERS = 8, 512, range(7, 10)
# Each of our modes, and llama.cpp's that is most like it.
MODES = {"none": "F16", "int8-dynamic": "Q8_0", "int4": "Q4_0"}

# Tokens a second in a prompt, and one by one.
type Rates = tuple[float, float]


@dataclass
class Pair:
    name: str
    ours: Path
    theirs: Path


def llama_cpp(path: str) -> Path:
    return Path(os.environ["PTEC_LLAMA_CPP"], path)


def checkpoint() -> Path:
    wanted = "allow_patterns=['*.json', 'model.safetensors'], ignore_patterns='*/*'"
    script = f"import huggingface_hub as hub; print(hub.snapshot_download({CHAT_MODEL!r}, {wanted}))"
    return Path(execute(torch_python("-c", script)).strip())


def float16_gguf(folder: Path) -> Path:
    converter = llama_cpp("source/convert_hf_to_gguf.py")
    return cached(
        Path("chat.gguf"),
        lambda out: stock_python(converter, folder, "--outtype", "f16", "--outfile", out / "chat.gguf"),
    )


def seconds_and_megabytes(command: Command) -> tuple[float, float]:
    """GNU time starts it, since Linux would count this process's memory as its child's."""
    with tempfile.NamedTemporaryFile("r") as report:
        start = time.perf_counter()
        execute(["/usr/bin/time", "--format=%M", "--output", report.name, *command])
        return time.perf_counter() - start, int(report.read()) * 1024 / 1e6


def medians(contestants: list[Callable[[], tuple[float, float]]], rounds: int) -> list[tuple[float, float]]:
    turns = np.array([[contestant() for contestant in contestants] for _ in range(rounds)])
    return [(first, second) for first, second in np.median(turns, axis=0)]


def perplexities(pair: Pair, text: Path) -> tuple[float, float]:
    ours = execute(["node", HERE / "perplexity.mjs", pair.ours, text, str(WINDOW), str(WINDOWS)])
    command: Command = [llama_cpp("build/bin/llama-perplexity"), "-m", pair.theirs, "-f", text]
    done = subprocess.run([*command, "-c", str(WINDOW), "--chunks", str(WINDOWS)], capture_output=True, text=True)
    found = re.search(r"PPL = ([\d.]+)", done.stdout + done.stderr)
    if not found:
        raise Failure(f"llama-perplexity gave no figure: {done.stderr[-2000:]}")
    return float(ours), float(found[1])


def conversion(folder: Path, scratch: Path, rounds: int) -> tuple[list[Pair], str]:
    text = scratch / "text.txt"
    chapters = [Path(os.environ["PTEC_SAMPLES"], f"package/data/chapter_{n}.txt").read_text() for n in CHAPTERS]
    text.write_text(" ".join(" ".join(chapters).split()))
    pairs, rows = [], []
    for mode, kind in MODES.items():
        say(f"Converting and scoring {mode}")
        pair = Pair(f"{mode}, {kind}", scratch / f"{mode}.pte", scratch / f"{kind}.gguf")
        commands: list[Command] = [
            [*PTEC_NATIVE, "convert", folder, "-o", pair.ours, "--quantize", mode],
            [llama_cpp("build/bin/llama-quantize"), float16_gguf(folder), pair.theirs, kind],
        ]
        seconds, megabytes = zip(*medians([partial(seconds_and_megabytes, c) for c in commands], rounds), strict=True)
        sizes = [path.stat().st_size / 1e6 for path in (pair.ours, pair.theirs)]
        figures = [(seconds, ".2f"), (megabytes, ".0f"), (sizes, ".1f"), (perplexities(pair, text), ".2f")]
        rows.append([pair.name, *(f"{ours:{form}} / {theirs:{form}}" for (ours, theirs), form in figures)])
        pairs.append(pair)
    header = ["Modes", "Conversion (s)", "Its peak memory (MB)", "File (MB)", "Perplexity"]
    remark = "ptec from the bfloat16 checkpoint / `llama-quantize` from a float16 GGUF file."
    return pairs[1:], section("Converting a language model", header, rows, remark)


def rates_in(report: str) -> Rates:
    figures = json.loads(report)
    return figures["prefill_tokens_per_s"], figures["decode_tokens_per_s"]


def our_rates(program: Path, threads: int, depth: int) -> Rates:
    counts = {"--prefill": PREFILL, "--decode": DECODE, "--depth": depth, "--threads": threads, "--runs": 2}
    return rates_in(execute([*PTEC_NATIVE, "bench", program, *(f"{k}={n}" for k, n in counts.items()), "--json"]))


def their_rates(model: Path, threads: int, depth: int) -> Rates:
    counts = {"-p": PREFILL, "-n": DECODE, "-d": depth, "-t": threads, "-r": 2}
    words = [word for flag, count in counts.items() for word in (flag, str(count))]
    prefill, decode = json.loads(execute([llama_cpp("build/bin/llama-bench"), "-m", model, *words, "-o", "json"]))
    return prefill["avg_ts"], decode["avg_ts"]


def rates_in_chromium(model: Path, threads: int) -> Rates:
    return rates_in(execute(["node", HERE / "tokens_in_chromium.mjs", model, *map(str, [threads, PREFILL, DECODE])]))


def compared(ours: Rates, theirs: Rates) -> list[str]:
    return [cell for a, b in zip(ours, theirs, strict=True) for cell in (f"{a:.0f} / {b:.0f}", f"{a / b:.2f}x")]


def bytes_a_second() -> float:
    """How fast one thread reads far more memory than any cache holds."""
    floats = np.ones(200_000_000, np.float32)

    def once() -> float:
        start = time.perf_counter()
        floats.max()
        return floats.nbytes / (time.perf_counter() - start)

    return max(once() for _ in range(10))


def native_rates(pairs: list[Pair], rounds: int) -> str:
    bandwidth = bytes_a_second()
    rows = []
    for pair in pairs:
        for threads, depth in [(1, 0), (2, 0), (1, DEPTH), (2, DEPTH)]:
            say(f"Timing {pair.name} on {threads} threads at a depth of {depth}")
            turns = [partial(our_rates, pair.ours, threads, depth), partial(their_rates, pair.theirs, threads, depth)]
            ours, theirs = medians([*turns], rounds)
            share = f"{ours[1] * pair.ours.stat().st_size / bandwidth:.0%}" if (threads, depth) == (1, 0) else ""
            rows.append([pair.name, str(threads), f"{depth:,}", *compared(ours, theirs), share])
    header = ["Modes", "Threads", "Depth", "Prefill", "Ratio", "Decode", "Ratio", "Share of bandwidth"]
    remark = (
        f"Tokens a second, ptec / llama.cpp, for a prompt of {PREFILL} and for {DECODE} one by one. "
        f"Medians of {rounds} interleaved rounds. The share is the file's size times the rate, over the "
        f"{bandwidth / 1e9:.1f} GB/s at which one thread of NumPy reads memory."
    )
    return section("Generating natively", header, rows, remark)


def browser_rates(pairs: list[Pair], rounds: int) -> str:
    rows = []
    for pair in pairs:
        for threads in (1, 2):
            say(f"Timing {pair.name} in Chromium on {threads} threads")
            ours, theirs = medians([partial(rates_in_chromium, m, threads) for m in (pair.ours, pair.theirs)], rounds)
            rows.append([pair.name, str(threads), *compared(ours, theirs)])
    header = ["Modes", "Threads", "Prefill", "Ratio", "Decode", "Ratio"]
    return section("Generating in Chromium", header, rows, "The same, ptec / wllama, with greedy sampling.")


def by_context(folder: Path, scratch: Path, rounds: int) -> str:
    programs = {context: scratch / f"context-{context}.pte" for context in (256, 2048, 32768)}
    for context, program in programs.items():
        execute([*PTEC_NATIVE, "convert", folder, "-o", program, "--quantize=int4", f"--max-context={context}"])
    rates = medians([partial(our_rates, program, 1, 0) for program in programs.values()], rounds)
    rows = [[f"{context:,}", *(f"{rate:.0f}" for rate in each)] for context, each in zip(programs, rates, strict=True)]
    return section(
        "Generating with larger contexts", ["`--max-context`", "Prefill", "Decode"], rows, "In int4, on 1 thread."
    )


def generation(_: list[Model], rounds: int) -> str:
    folder = checkpoint()
    with tempfile.TemporaryDirectory() as name:
        pairs, converting = conversion(folder, Path(name), rounds)
        rates = [native_rates(pairs, rounds), browser_rates(pairs, rounds), by_context(folder, Path(name), rounds)]
    return "\n\n".join([converting, *rates])
