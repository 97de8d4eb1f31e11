#!/usr/bin/env python3
"""Check that a model exported in training mode is refused, and that it converts once `eval()` is called as advised."""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from answers import Failure
from pitfalls import Inline
from runner import Refusal, Runner, one_line, parse_arguments


class FollowsItsMode(nn.Module):
    """It has no weights, so only its source shows the mode."""

    def forward(self, x: Tensor) -> Tensor:
        return F.dropout(x, 0.5, self.training)


def attend(m: nn.Module, x: Tensor) -> Tensor:
    return F.scaled_dot_product_attention(m.query(x), x, x, dropout_p=0.1 if m.training else 0)


MODELS: dict[str, Callable[[], nn.Module]] = {
    "dropout_layer": lambda: nn.Sequential(nn.Dropout()),
    "dropout_layer_alone": nn.Dropout,
    "dropout_function": FollowsItsMode,
    "rrelu": lambda: nn.Sequential(nn.RReLU()),
    "batch_norm": lambda: nn.Sequential(nn.BatchNorm1d(3)),
    "instance_norm": lambda: nn.InstanceNorm1d(3, track_running_stats=True),
    "attention": lambda: Inline(attend, query=nn.Linear(4, 4)),
}


def check_model(runner: Runner, model: nn.Module, folder: Path) -> None:
    def convert() -> None:
        torch.export.save(torch.export.export(model, (torch.randn(2, 3, 4),)), folder / "model.pt2")
        runner.convert(folder, folder)

    try:
        convert()
    except Refusal as refusal:
        if "model.eval()" not in str(refusal):
            raise
    else:
        raise Failure("it converted in training mode")
    model.eval()
    convert()


def main(words: list[str]) -> int:
    runner = Runner(parse_arguments(argparse.ArgumentParser(description=__doc__), words, timeout=60))
    failed = 0
    for name, make in MODELS.items():
        with tempfile.TemporaryDirectory() as scratch:
            try:
                check_model(runner, make(), Path(scratch))
            except Failure as failure:
                failed += 1
                print(f"FAIL  {name}  {one_line(failure)}")
    print(f"{len(MODELS) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
