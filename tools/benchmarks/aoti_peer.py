"""Compiles a .pt2 with AOTInductor, and times any package in PyTorch's loader with the `bench` command of ptec."""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import torch

import native_peer


def load(package: Path, inputs: list[np.ndarray], threads: int) -> native_peer.Inference:
    torch.set_num_threads(threads)
    name = "model-aoti" if package.stem == "ptec" else "model"
    loader = torch._C._aoti.AOTIModelPackageLoader(str(package), name, False, 1, -1)
    tensors = [torch.from_numpy(array) for array in inputs]
    return lambda: loader.run(tensors)


def compile_package(archive: str, package: str) -> None:
    from torch._inductor import aoti_compile_and_package, cpu_vec_isa

    # Inductor quietly writes scalar code if its probe fails, which would flatter ptec.
    if not cpu_vec_isa.pick_vec_isa():
        sys.exit("Inductor finds no vector instructions")
    aoti_compile_and_package(torch.export.load(archive), package_path=package)


if __name__ == "__main__":
    if sys.argv[1] == "compile":
        compile_package(*sys.argv[2:])
    else:
        native_peer.main(load)
