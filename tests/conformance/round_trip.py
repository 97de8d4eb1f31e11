#!/usr/bin/env python3
"""Save exported cases again with `ptec opt`, run them in PyTorch, and compare with the original answers."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

import torch
import transformers.modeling_outputs  # noqa: F401 - registers the classes that some cases return
from torch.utils._pytree import tree_leaves

from answers import Failure, compare, load_arrays, numbered
from runner import Runner, one_line, parse_arguments, require_success


def check_case(runner: Runner, case: Path) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch, "saved.pt2")
        words = (case / "model.pt2", "-o", saved, *runner.args.convert_options)
        require_success(runner.execute(runner.args.cli, "opt", *words), "opt")
        require_success(runner.execute(runner.args.cli, "opt", saved, "--passes", "functionalize"), "reading it back")
        program = torch.export.load(saved)
    module, errors = program.module(), []
    for call in numbered(case, "call"):
        leaves = [torch.from_numpy(array) for array in load_arrays(call, "input")]
        positional, keywords = program.call_spec.in_spec.unflatten(leaves)
        outputs = [tensor.numpy() for tensor in tree_leaves(module(*positional, **keywords))]
        errors.append(compare(outputs, load_arrays(call, "expected"), call.name))
    if not errors:
        raise Failure(f"{case} has no calls")
    return max(errors)


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("names", nargs="*", help="default: every case")
    args = parse_arguments(parser, words, timeout=600)
    names = args.names or sorted(path.parent.name for path in args.cases.glob("*/model.pt2"))
    failed = 0
    for name in names:
        try:
            print(f"ok    {name}  {check_case(Runner(args), args.cases / name):.1e}", flush=True)
        except Exception as failure:  # PyTorch raises every kind.
            failed += 1
            print(f"FAIL  {name}  {one_line(failure)}", flush=True)
    print(f"{len(names) - failed} passed, {failed} failed")
    return 1 if failed or not names else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
