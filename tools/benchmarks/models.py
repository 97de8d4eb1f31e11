"""A zoo model in each contestant's format. Files are made on first use."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from processes import CONFORMANCE, HERE, PTEC_NATIVE, Command, execute, say, stock_python, torch_python

CACHE = Path(os.environ.get("PTEC_CACHE", ""), "bench")


def cached(path: Path, maker: Callable[[Path], Command]) -> Path:
    """Unless CACHE has `path`, run a command that writes it under a scratch folder, and move it in whole."""
    if not (CACHE / path).exists():
        say(f"Making {path}")
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            (scratch / path).parent.mkdir(exist_ok=True)
            execute(maker(Path(scratch)))
            (scratch / path).rename(CACHE / path)
    return CACHE / path


class Model:
    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = cached(Path(name), lambda out: torch_python(CONFORMANCE / "zoo.py", out, name))
        self.archive = self.folder / "model.pt2"
        self.call = self.folder / "call_0"

    def executorch_conversion(self, out: Path) -> Command:
        """The command that writes OUT/NAME/xnnpack.pte."""
        return stock_python(
            CONFORMANCE / "executorch_files.py", CACHE, out, self.name, "--backend=xnnpack", "--no-calls"
        )

    @property
    def executorch_program(self) -> Path:
        return cached(Path(self.name, "xnnpack.pte"), self.executorch_conversion)

    @property
    def onnx(self) -> Path:
        path = Path(self.name, "model.onnx")
        return cached(path, lambda out: stock_python(HERE / "export_onnx.py", self.archive, out / path))

    @cached_property
    def ptec_program(self) -> Path:
        """Made again in each run, because ptec may have changed."""
        program = self.folder / "ptec.pte"
        execute([*PTEC_NATIVE, "convert", self.archive, "-o", program])
        return program
