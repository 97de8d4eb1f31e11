#!/usr/bin/env python3
"""Convert and run exported cases through the command line and compare with PyTorch's answers.

CASES is a folder written by zoo.py, pitfalls.py, faults.py, pretrained.py or executorch_files.py.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections import Counter
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from answers import CallError, Failure, compare, compare_noise, load_arrays, numbered
from runner import CASE_ERRORS, NeedsNewerRelease, Runner, one_line, parse_arguments


def check_case(runner: Runner, case: Path, program_name: str | None) -> float:
    calls = numbered(case, "call")
    if not calls:
        raise Failure(f"{case} has no calls")
    judge = partial(compare_noise, min_snr=runner.args.min_snr) if runner.args.min_snr else compare
    with tempfile.TemporaryDirectory() as scratch:
        program = case / program_name if program_name else runner.convert(case, Path(scratch))

        def check_calls(calls: list[Path]) -> float:
            outputs = runner.run(program, calls, Path(scratch), foreign=bool(program_name))
            pairs = zip(outputs, calls, strict=True)
            return max(judge(arrays, load_arrays(call, "expected"), call.name) for arrays, call in pairs)

        error = check_calls(calls)
        for call in numbered(case, "beyond"):
            with suppress(CallError):
                error = max(error, check_calls([call]))
    return error


def judge_case(runner: Runner, case: Path, program_name: str | None) -> tuple[str, str]:
    """Return "ok", "FAIL", or "left" if the stock runtime is known to be unfit, and a detail."""
    if runner.stock and (fault := case / "stock_fault.txt").is_file():
        return "left", fault.read_text()
    try:
        return "ok", f"{check_case(runner, case, program_name):.1e}"
    except NeedsNewerRelease as reason:
        return "left" if runner.args.old_release else "FAIL", str(reason)
    except CASE_ERRORS as failure:
        return "FAIL", one_line(failure)


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("names", nargs="*", help="default: every case")
    parser.add_argument("--program", metavar="FILE_NAME", help="run this file of each case instead of converting")
    parser.add_argument("--min-snr", type=float, metavar="DB", help="judge a quantized program by its noise")
    parser.add_argument("--old-release", action="store_true", help="with --stock: leave out what needs a later one")
    args = parse_arguments(parser, words, timeout=600)
    if args.program and (args.same_bytes_as or args.convert_options):
        parser.error("--program converts nothing, so it takes no conversion options")

    models = [args.program] if args.program else ["model.pt2", "checkpoint"]
    names = args.names or sorted(path.parent.name for model in models for path in args.cases.glob(f"*/{model}"))
    tally: Counter[str] = Counter()
    with closing(Runner(args)) as runner:
        for name in names:
            verdict, detail = judge_case(runner, args.cases / name, args.program)
            tally[verdict] += 1
            print(f"{verdict:5} {name}  {detail}", flush=True)
    left = f", {tally['left']} left out" if tally["left"] else ""
    print(f"{tally['ok']} passed, {tally['FAIL']} failed{left}")
    return 1 if tally["FAIL"] or not tally["ok"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
