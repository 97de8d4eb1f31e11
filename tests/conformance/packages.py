#!/usr/bin/env python3
"""Compile exported cases with `--backend aot`, run them in one of PyTorch's loaders, and compare with the answers."""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, treespec_loads

from answers import Failure, compare, load_arrays, numbered
from runner import Runner, one_line, parse_arguments, require_success

# The other name, `model`, is the original program, which would give the right answers whatever we compiled.
DELEGATE = "model-aoti"


def open_package(package: Path) -> Any:
    return torch._C._aoti.AOTIModelPackageLoader(str(package), DELEGATE, False, 1, -1)


def load_with_aoti(package: Path) -> Callable[[list[Tensor]], Any]:
    return open_package(package).run


def load_with_nativert(package: Path) -> Callable[[list[Tensor]], Any]:
    runner = torch._C._nativert.PyModelRunner(str(package), DELEGATE)
    nesting = treespec_loads(open_package(package).get_call_spec()[0])

    def run(leaves: list[Tensor]) -> Any:
        positional, keywords = nesting.unflatten(leaves)
        return runner.run(*positional, **keywords)

    return run


LOADERS = {"aoti": load_with_aoti, "nativert": load_with_nativert}


def check_case(runner: Runner, case: Path) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(scratch, "package.pt2")
        words = (case / "model.pt2", "-o", package, "--backend", "aot", *runner.args.convert_options)
        require_success(runner.execute(runner.args.cli, "convert", *words), "convert")
        run, errors = LOADERS[runner.args.loader](package), []
        for call in numbered(case, "call"):
            leaves = [torch.from_numpy(array) for array in load_arrays(call, "input")]
            # Every other element, to show that strides are honoured.
            spaced = [torch.stack([leaf, torch.zeros_like(leaf)], -1)[..., 0] for leaf in leaves]
            outputs = [tensor.numpy() for tensor in tree_leaves(run(spaced))]
            errors.append(compare(outputs, load_arrays(call, "expected"), call.name))
        try:
            run([torch.cat([leaves[0]] * 3, -1), *leaves[1:]])
        except RuntimeError:
            return max(errors)
    raise Failure("an input that is too long was taken")


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loader", choices=LOADERS)
    parser.add_argument("cases", type=Path)
    parser.add_argument("names", nargs="+")
    args = parse_arguments(parser, words, timeout=600)
    failed = 0
    for name in args.names:
        try:
            print(f"ok    {name}  {check_case(Runner(args), args.cases / name):.1e}", flush=True)
        except Exception as failure:  # PyTorch raises every kind.
            failed += 1
            print(f"FAIL  {name}  {one_line(failure)}", flush=True)
    print(f"{len(args.names) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
