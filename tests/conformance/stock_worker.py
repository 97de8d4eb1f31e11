"""The process in which ExecuTorch's runtime runs programs; stock_runtime.py starts it.

Reads one JSON request a line, and answers each with a line holding `result` or `error`.
"""

from __future__ import annotations

import json
import os
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import torch
import yaml
from executorch.runtime import Runtime, Verification

from answers import load_arrays

# The primitive operators that are not in the executorch_prim namespace.
ATEN_PRIMITIVES = {"aten::_local_scalar_dense", "aten::sym_numel", "aten::sym_size.int"}


def operators() -> list[str]:
    """What every app has: portable kernels and primitives. The Python package links more than these."""
    rows = yaml.safe_load((files("executorch") / "kernels/portable/functions.yaml").read_text())
    names = [(row.get("op") or row["func"]).partition("(")[0] for row in rows]
    portable = {name if "::" in name else f"aten::{name}" for name in names}
    linked = Runtime.get().operator_registry.operator_names
    primitive = {name for name in linked if name.startswith("executorch_prim::") or name in ATEN_PRIMITIVES}
    return sorted(portable | primitive)


def run(program: str, calls: list[str], out: str) -> None:
    loaded = Runtime.get().load_program(Path(program), verification=Verification.InternalConsistency)
    method = loaded.load_method("forward")
    for k, call in enumerate(calls):
        folder = Path(out, f"call_{k}")
        folder.mkdir(parents=True)
        # NumPy gives an empty array strides of 0, on which the runtime aborts.
        arrays = load_arrays(Path(call), "input")
        inputs = [torch.from_numpy(array).clone(memory_format=torch.contiguous_format) for array in arrays]
        for i, output in enumerate(method.execute(inputs)):
            np.save(folder / f"output_{i}.npy", output.numpy() if isinstance(output, torch.Tensor) else output)


def serve() -> None:
    # Native code may print, so the replies get a descriptor of their own.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    actions = {"operators": operators, "run": run}
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = {"result": actions[request.pop("action")](**request)}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve()
