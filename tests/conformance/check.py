#!/usr/bin/env python3
"""Convert and run exported cases through the command line and compare with PyTorch's answers.

CASES is a folder written by zoo.py, pitfalls.py, pretrained.py or executorch_files.py.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from answers import Failure, compare, load_arrays, numbered
from runner import CASE_ERRORS, Runner, one_line, parse_arguments


def check_case(runner: Runner, case: Path, program_name: str | None) -> float:
    calls = numbered(case, "call")
    if not calls:
        raise Failure(f"{case} has no calls")
    with tempfile.TemporaryDirectory() as scratch:
        program = case / program_name if program_name else runner.convert(case, Path(scratch))
        outputs = runner.run(program, calls, Path(scratch), foreign=bool(program_name))
    return max(compare(outputs[k], load_arrays(call, "expected"), f"call {k}") for k, call in enumerate(calls))


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("names", nargs="*", help="default: every case")
    parser.add_argument("--program", metavar="FILE_NAME", help="run this file of each case instead of converting")
    args = parse_arguments(parser, words, timeout=600)
    if args.program and (args.same_bytes_as or args.convert_options):
        parser.error("--program converts nothing, so it takes no conversion options")

    names = args.names or sorted(path.parent.name for path in args.cases.glob(f"*/{args.program or 'model.pt2'}"))
    failed = 0
    with closing(Runner(args)) as runner:
        for name in names:
            try:
                print(f"ok    {name}  {check_case(runner, args.cases / name, args.program):.1e}", flush=True)
            except CASE_ERRORS as failure:
                failed += 1
                print(f"FAIL  {name}  {one_line(failure)}", flush=True)
    print(f"{len(names) - failed} passed, {failed} failed")
    return 1 if failed or not names else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
