#!/usr/bin/env python3
"""Measure what quantization costs on pretrained models and real data, and fail beyond the documented limits.

    quantized.py FOLDER [NAME ...] [--stock]      FOLDER keeps the exports between runs

Needs `use_samples` from tools/lib/python.sh: photographs that scikit-image ships, and Melville's Moby-Dick.
"""

from __future__ import annotations

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.export import Dim

from answers import load_arrays, numbered
from runner import Runner, parse_arguments
from zoo import Case, write_case

SAMPLES = Path(os.environ.get("PTEC_SAMPLES", ""))
CALIBRATION_PHOTOGRAPHS = ["motorcycle_left.png", "camera.png", "coins.png", "gravel.png"]
TEST_PHOTOGRAPHS = ["astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg"]
SIZE_LIMITS = {"int8": 0.30, "int8-dynamic": 0.30, "int4": 0.25, "fp16": 0.52}


def novel() -> str:
    chapters = [(SAMPLES / f"package/data/chapter_{n}.txt").read_text() for n in (1, 2, 3)]
    return " ".join(" ".join(chapters).split())


def crops(images, count: int) -> list[tuple[torch.Tensor]]:
    from torchvision import transforms as T

    crop = T.RandomResizedCrop(224, scale=(0.3, 1))
    prepare = T.Compose([crop, T.ToTensor(), T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))])
    return [(prepare(image)[None],) for image in images for _ in range(count)]


def photographs(names: list[str]):
    from PIL import Image

    return [Image.open(SAMPLES / "skimage/data" / name).convert("RGB") for name in names]


def resnet18(folder: Path) -> Case:
    import timm
    from PIL import Image
    from sklearn.datasets import load_sample_images

    others = photographs(CALIBRATION_PHOTOGRAPHS) + [Image.fromarray(image) for image in load_sample_images().images]
    for k, (image,) in enumerate(crops(others, 3)):
        (folder / f"calibration/call_{k}").mkdir(parents=True, exist_ok=True)
        np.save(folder / f"calibration/call_{k}/input_0.npy", image.numpy())
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    return Case(model, crops(photographs(TEST_PHOTOGRAPHS), 30))


class Wrapped(nn.Module):
    def __init__(self, model: nn.Module, body: Callable) -> None:
        super().__init__()
        self.model, self.body = model, body

    def forward(self, ids):
        return self.body(self.model, ids)


def minilm(_: Path) -> Case:
    from transformers import AutoModel, AutoTokenizer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenize = AutoTokenizer.from_pretrained(name)
    sentences = [text for text in re.split(r"(?<=[.?!]) ", novel()) if 30 < len(text) < 400][:120]
    module = Wrapped(AutoModel.from_pretrained(name), lambda model, ids: model(ids)[0].mean(1)).eval()
    calls = [(tokenize(text, return_tensors="pt")["input_ids"],) for text in sentences]
    return Case(module, calls, ({1: Dim("length", min=2, max=256)},))


def language_model(name: str, _: Path) -> Case:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    def surprise(model, ids):
        return nn.functional.cross_entropy(model(ids, use_cache=False)[0][0, :-1], ids[0, 1:], reduction="none")

    ids = AutoTokenizer.from_pretrained(name)(novel()[:12000], return_tensors="pt")["input_ids"]
    module = Wrapped(AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32), surprise).eval()
    return Case(module, [(window.clone(),) for window in ids.split(256, 1)[:8]])


def mean_cosine(got, wanted) -> float:
    return np.mean((got * wanted).sum(-1) / np.linalg.norm(got, axis=-1) / np.linalg.norm(wanted, axis=-1))


def perplexity_ratio(got, wanted) -> float:
    return np.exp(got.mean() - wanted.mean())


@dataclass
class Trial:
    export: Callable[[Path], Case]
    modes: list[str]
    measure: str
    score: Callable[[np.ndarray, np.ndarray], float]
    is_good: Callable[[float], bool]


TRIALS = {
    "minilm": Trial(minilm, ["int8-dynamic", "fp16"], "mean cosine", mean_cosine, lambda score: score >= 0.99),
    "resnet18": Trial(
        resnet18, ["int8", "fp16"], "top-1 agreement",
        lambda got, wanted: np.mean(got.argmax(-1) == wanted.argmax(-1)), lambda score: score >= 0.9,
    ),
    "gpt2": Trial(
        partial(language_model, "openai-community/gpt2"), ["int4", "int8-dynamic", "fp16"], "perplexity ratio",
        perplexity_ratio, lambda score: score <= 1.06,
    ),
    "smollm2": Trial(
        partial(language_model, "HuggingFaceTB/SmolLM2-135M-Instruct"), ["int4", "int8-dynamic"], "perplexity ratio",
        perplexity_ratio, lambda score: score <= 1.12,
    ),
}  # fmt: skip


def run_trial(runner: Runner, trial: Trial, case: Path, modes: list[str], options: list[str]) -> bool:
    if not (case / "model.pt2").exists():
        torch.manual_seed(0)
        write_case(trial.export(case), case)
    calls, passed = numbered(case, "call"), True
    wanted = np.stack([load_arrays(call, "expected")[0] for call in calls])
    for mode in ["none", *(mode for mode in trial.modes if mode in modes)]:
        calibration = ["--calibration", str(case / "calibration")] if mode == "int8" else []
        runner.args.convert_options = [*options, "--quantize", mode, *calibration]
        with tempfile.TemporaryDirectory() as scratch:
            program = runner.convert(case, Path(scratch))
            if mode == "none":
                full_size = program.stat().st_size
                continue
            size = program.stat().st_size / full_size
            score = trial.score(np.stack([outputs[0] for outputs in runner.run(program, calls, Path(scratch))]), wanted)
        is_good = trial.is_good(score) and size <= SIZE_LIMITS[mode]
        passed &= is_good
        figures = f"{trial.measure} {score:.4f} over {len(calls)} calls, size {size:.3f}"
        print(f"{'ok  ' if is_good else 'FAIL'}  {case.name} {mode}: {figures}", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(TRIALS)} (default: all)")
    parser.add_argument("--modes", nargs="+", choices=SIZE_LIMITS, default=list(SIZE_LIMITS))
    args = parse_arguments(parser, sys.argv[1:], timeout=1200)
    options = args.convert_options
    with closing(Runner(args)) as runner:
        results = [
            run_trial(runner, TRIALS[name], args.folder / name, args.modes, options) for name in args.names or TRIALS
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
