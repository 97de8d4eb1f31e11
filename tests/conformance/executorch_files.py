#!/usr/bin/env python3
"""Convert cases with ExecuTorch's own exporter, at its default settings.

Writes OUT/NAME/{xnnpack,portable}.pte beside a copy of the case's calls, ready for
`check.py OUT --program xnnpack.pte`. OUT may be CASES itself.
"""

from __future__ import annotations

import argparse
import shutil
import sys
import warnings
from collections import Counter
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import ExecutorchProgramManager, to_edge_transform_and_lower

BACKENDS = ["xnnpack", "portable"]


def convert(model: Path, backend: str) -> ExecutorchProgramManager:
    partitioners = [XnnpackPartitioner()] if backend == "xnnpack" else []
    return to_edge_transform_and_lower(torch.export.load(model), partitioner=partitioners).to_executorch()


def describe(program: ExecutorchProgramManager) -> str:
    plan = program.executorch_program.execution_plan[0]
    kinds = Counter(type(step.instr_args).__name__ for chain in plan.chains for step in chain.instructions)
    return f"{kinds['KernelCall']} kernel calls, {kinds['DelegateCall']} delegate calls"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*", help="default: every case")
    parser.add_argument("--backend", choices=BACKENDS, action="append", help="default: both")
    parser.add_argument("--no-calls", action="store_true", help="write only the programs")
    args = parser.parse_intermixed_args()
    warnings.simplefilter("ignore", FutureWarning)  # The exporter raises hundreds about its own code.

    names = args.names or sorted(path.parent.name for path in args.cases.glob("*/model.pt2"))
    failed = 0
    for name in names:
        case, folder = args.cases / name, args.out / name
        for backend in args.backend or BACKENDS:
            try:
                program = convert(case / "model.pt2", backend)
            except Exception as error:  # The exporter reports what it cannot do with every kind of exception.
                failed += 1
                print(f"FAIL  {name} {backend}  {type(error).__name__}: {' '.join(str(error).split())[:200]}")
                continue
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / f"{backend}.pte").open("wb") as file:
                program.write_to_file(file)
            if not args.no_calls and not folder.samefile(case):
                for call in case.glob("call_*"):
                    shutil.copytree(call, folder / call.name, dirs_exist_ok=True)
            print(f"ok    {name} {backend}  {describe(program)}", flush=True)
    return 1 if failed or not names else 0


if __name__ == "__main__":
    sys.exit(main())
