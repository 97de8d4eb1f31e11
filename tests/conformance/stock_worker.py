"""The process in which ExecuTorch's runtime runs programs; stock_runtime.py starts it.

Reads one JSON request a line, and answers each with a line holding `result` or `error`.
"""

from __future__ import annotations

import ctypes
import json
import os
import sys
from importlib import import_module
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import numpy as np
import torch
import yaml

from answers import load_arrays

# The primitive operators that are not in the executorch_prim namespace.
ATEN_PRIMITIVES = {"aten::_local_scalar_dense", "aten::sym_numel", "aten::sym_size.int"}


# From 1.5 on. Earlier packages hide the function that switches the weight cache.
CORE_LIBRARY = Path(str(files("executorch") / "lib/libexecutorch.so"))
SET_OPTION = "_ZN10executorch7runtime10set_optionEPKcNS0_4SpanINS0_13BackendOptionEEE"
# The binding of 1.4 needs this library, and does not say where it is.
if (python_library := Path(sys.base_prefix, "lib/libpython3.12.so.1.0")).is_file() and version("executorch")[
    :4
] == "1.4.":
    ctypes.CDLL(str(python_library))
# The public module of earlier packages imports the whole exporter, which needs many more packages.
binding = import_module(f"executorch.extension.pybindings.{'' if CORE_LIBRARY.is_file() else '_'}portable_lib")


class FlagOption(ctypes.Structure):
    """A `BackendOption` whose variant holds its first alternative, a bool."""

    _fields_ = (
        ("key", ctypes.c_char * 64),
        ("flag", ctypes.c_bool),
        ("rest_of_value", ctypes.c_char * 255),
        ("alternative", ctypes.c_int),
    )


def operators() -> list[str]:
    """What every app has: portable kernels and primitives. The Python package links more than these."""
    linked = binding._get_operator_names()
    listing = files("executorch") / "kernels/portable/functions.yaml"
    if not listing.is_file():  # Before 1.2.
        return linked
    names = [(row.get("op") or row["func"]).partition("(")[0] for row in yaml.safe_load(listing.read_text())]
    portable = {name if "::" in name else f"aten::{name}" for name in names}
    primitive = {name for name in linked if name.startswith("executorch_prim::") or name in ATEN_PRIMITIVES}
    return sorted(portable | primitive)


def describe() -> dict[str, object]:
    return {"version": version("executorch"), "operators": operators(), "switches_cache": CORE_LIBRARY.is_file()}


def switch_weight_cache(enabled: bool) -> None:
    """For the programs that are loaded afterwards. Python has no binding for this."""
    options = (FlagOption * 1)(FlagOption(key=b"weight_cache_enabled", flag=enabled))
    status = ctypes.CDLL(str(CORE_LIBRARY))[SET_OPTION](b"XnnpackBackend", options, ctypes.c_size_t(len(options)))
    if status != 0:
        sys.exit(f"XnnpackBackend refuses the option weight_cache_enabled, with status {status}")


def load(program: str):
    """Return a function from the inputs of `forward` to its outputs."""
    if not CORE_LIBRARY.is_file():
        return binding._load_for_executorch(program).forward
    from executorch.runtime import Runtime, Verification

    loaded = Runtime.get().load_program(Path(program), verification=Verification.InternalConsistency)
    return loaded.load_method("forward").execute


def run(program: str, calls: list[str], out: str) -> None:
    forward = load(program)
    for k, call in enumerate(calls):
        folder = Path(out, f"call_{k}")
        folder.mkdir(parents=True)
        # NumPy gives an empty array strides of 0, on which the runtime aborts.
        arrays = load_arrays(Path(call), "input")
        inputs = [torch.from_numpy(array).clone(memory_format=torch.contiguous_format) for array in arrays]
        for i, output in enumerate(forward(inputs)):
            np.save(folder / f"output_{i}.npy", output.numpy() if isinstance(output, torch.Tensor) else output)


def serve() -> None:
    # Native code may print, so the replies get a descriptor of their own.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    actions = {"describe": describe, "switch_weight_cache": switch_weight_cache, "run": run}
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = {"result": actions[request.pop("action")](**request)}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve()
