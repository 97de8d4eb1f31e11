#!/usr/bin/env python3
"""Check that each of zoo.py's models stays as delegated as expected/delegation.txt says, on each backend."""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from exact_list import check_list
from runner import Runner, parse_arguments

EXPECTED = Path(__file__).with_name("expected") / "delegation.txt"
BACKENDS = ["xnnpack", "nnapi", "cuda"]


def calls_of(runner: Runner, case: Path, backend: str) -> str:
    """Count the calls of each delegate and of each kernel. Arithmetic on sizes costs nothing, and is left out."""
    runner.args.convert_options = ["--backend", backend]
    with tempfile.TemporaryDirectory() as scratch:
        [method] = runner.inspect(runner.convert(case, Path(scratch)))["methods"]
    names = [step["name"] for step in method["instructions"] if step["kind"] in ("delegate", "kernel")]
    counts = Counter(name for name in names if not name.startswith(("executorch_prim::", "aten::sym_")))
    return ", ".join(f"{count} {name.removeprefix('aten::')}" for name, count in sorted(counts.items()))


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    args = parse_arguments(parser, words, timeout=600)
    cases = sorted(path.parent for path in args.cases.glob("*/model.pt2"))
    with closing(Runner(args)) as runner:
        results = {f"{case.name} {backend}": calls_of(runner, case, backend) for case in cases for backend in BACKENDS}
    failed = check_list(EXPECTED, results)
    print(f"{len(results) - failed} passed, {failed} failed")
    return 1 if failed or not results else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
