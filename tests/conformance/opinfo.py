#!/usr/bin/env python3
"""Measure operator coverage against PyTorch's OpInfo database, in two steps.

`export` needs PyTorch. It writes OUT/ENTRY/SAMPLE/{model.pt2,call_0}, and OUT/ENTRY/entry.json with
each sample's rule (see opinfo_rules.py) and the reason for each sample that PyTorch could not export.

`check` needs only NumPy (with --stock, the executorch package). An entry passes if every sample
does, is refused if `convert` exits 1 on some samples and the rest pass, and is WRONG otherwise.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

DTYPES = [
    "float32",
    "float64",
    "float16",
    "int64",
    "int32",
    "int16",
    "int8",
    "uint8",
    "bool",
    "complex64",
    "complex128",
]


def export(words: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="opinfo.py export")
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*", help="entries such as div.floor_rounding (default: all)")
    parser.add_argument("--dtype", choices=DTYPES, default="float32")
    parser.add_argument("--seed", type=int, default=0, help="decides the slice, the samples and their values")
    parser.add_argument("--entries", type=int, help="export a random slice of this many entries")
    parser.add_argument("--samples", type=int, default=5, help="samples for each entry (default: 5)")
    args = parser.parse_intermixed_args(words)
    import opinfo_export

    return opinfo_export.export(args.out, args.names, args.dtype, args.seed, args.entries, args.samples)


def check(words: list[str]) -> int:
    import opinfo_check

    return opinfo_check.main(words)


if __name__ == "__main__":
    steps = {"export": export, "check": check}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=steps)
    sys.exit(steps[parser.parse_args(sys.argv[1:2]).step](sys.argv[2:]))
