"""A zoo model in each contestant's format. Files are made on first use."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from processes import CONFORMANCE, HERE, PTEC_NATIVE, Command, execute, say, stock_python, torch_python

CACHE = Path(os.environ.get("PTEC_CACHE", ""), "bench")

# Two convolutional networks and two transformers.
HEADLINE_MODELS = ["mobilenet_v2", "resnet18", "minilm", "gpt2"]
MODELS = ["mobilenet_v2", "resnet18", "resnet50", "efficientnet_b0", "vit_b_16", "minilm", "gpt2", "whisper_encoder"]


def exporter(group: str) -> Command:
    if group == "pt2e":
        return stock_python(CONFORMANCE / "pt2e.py")
    return torch_python(HERE / "twins.py" if group == "twins" else CONFORMANCE / "zoo.py")


def cached(path: Path, maker: Callable[[Path], Command]) -> Path:
    """Unless CACHE has `path`, run a command that writes it under a scratch folder, and move it in whole."""
    if not (CACHE / path).exists():
        say(f"Making {path}")
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            (scratch / path).parent.mkdir(parents=True, exist_ok=True)
            (CACHE / path).parent.mkdir(parents=True, exist_ok=True)
            execute(maker(Path(scratch)))
            (scratch / path).rename(CACHE / path)
    return CACHE / path


@cache
def converted(folder: Path, mode: str) -> Path:
    """ptec's program in a mode of `--quantize`. It is made again in each run, because ptec may have changed."""
    program = folder / f"ptec-{mode}.pte"
    calibration: Command = ["--calibration", folder / "call_0"] if mode == "int8" else []
    execute([*PTEC_NATIVE, "convert", folder / "model.pt2", "-o", program, "--quantize", mode, *calibration])
    return program


class Model:
    def __init__(self, name: str, group: str = "zoo") -> None:
        self.name = name
        self.group = group
        self.folder = cached(Path(group, name), lambda out: [*exporter(group), out / group, name])
        self.archive = self.folder / "model.pt2"
        self.call = self.folder / "call_0"

    def executorch_conversion(self, out: Path) -> Command:
        """The command that writes OUT/NAME/xnnpack.pte."""
        return stock_python(
            CONFORMANCE / "executorch_files.py", CACHE / self.group, out, self.name, "--backend=xnnpack", "--no-calls"
        )

    @property
    def executorch_program(self) -> Path:
        return cached(
            Path(self.group, self.name, "xnnpack.pte"), lambda out: self.executorch_conversion(out / self.group)
        )

    @property
    def onnx(self) -> Path:
        path = Path(self.group, self.name, "model.onnx")
        return cached(path, lambda out: stock_python(HERE / "export_onnx.py", self.archive, out / path))

    def quantized_onnx(self, mode: str) -> Path:
        path = Path(self.group, self.name, f"{mode}.onnx")
        return cached(path, lambda out: stock_python(HERE / "quantize_onnx.py", self.onnx, self.call, mode, out / path))

    def ptec_program(self, mode: str = "none") -> Path:
        return converted(self.folder, mode)
