"""Gives ExecuTorch (.pte) and ONNX Runtime (.onnx) the `run` and `bench` commands of ptec."""

from __future__ import annotations

import argparse
import json
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from answers import load_arrays

# The same as in `ptec bench` and timing.mjs.
WARM_UP_SECONDS, MIN_RUNS, MIN_SECONDS = 0.3, 3, 1.0

type Inference = Callable[[], Sequence[Any]]


def load_executorch(program: Path, inputs: list[np.ndarray], threads: int) -> Inference:
    import torch
    from executorch.extension.pybindings import portable_lib

    portable_lib._unsafe_reset_threadpool(threads)
    method = portable_lib._load_program(str(program)).load_method("forward")
    tensors = [torch.from_numpy(array) for array in inputs]
    # An app reads outputs in place; the binding's default copy of them would be charged to the runtime.
    return lambda: method.call(tensors, clone_outputs=False)


def load_onnxruntime(program: Path, inputs: list[np.ndarray], threads: int) -> Inference:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(program, options, providers=["CPUExecutionProvider"])
    feeds = {slot.name: array for slot, array in zip(session.get_inputs(), inputs, strict=True)}
    return lambda: session.run(None, feeds)


def median_milliseconds(infer: Inference) -> float:
    began = time.perf_counter()
    while time.perf_counter() - began < WARM_UP_SECONDS:
        infer()
    seconds: list[float] = []
    while len(seconds) < MIN_RUNS or sum(seconds) < MIN_SECONDS:
        start = time.perf_counter()
        infer()
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def load_by_suffix(program: Path, inputs: list[np.ndarray], threads: int) -> Inference:
    return (load_onnxruntime if program.suffix == ".onnx" else load_executorch)(program, inputs, threads)


def main(load: Callable[[Path, list[np.ndarray], int], Inference] = load_by_suffix) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["run", "bench"])
    parser.add_argument("program", type=Path)
    parser.add_argument("--call", type=Path, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--output-dir", type=Path, required=True)
    parser.add_argument("--json", action="store_true", help="accepted as ptec accepts it; the report is always JSON")
    args = parser.parse_args()

    infer = load(args.program, load_arrays(args.call, "input"), args.threads)
    if args.command == "bench":
        print(json.dumps({"median_ms": median_milliseconds(infer)}))
    (args.output_dir / "call_0").mkdir(parents=True)
    for i, output in enumerate(infer()):
        np.save(args.output_dir / "call_0" / f"output_{i}.npy", np.asarray(output))


if __name__ == "__main__":
    main()
