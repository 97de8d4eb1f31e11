"""The programs that the benchmarks start, and how they are started."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from answers import Failure

type Command = Sequence[str | Path]

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
CONFORMANCE = ROOT / "tests/conformance"

PTEC_NATIVE: Command = [ROOT / "build/native/bin/ptec"]
PTEC_NODE: Command = ["node", ROOT / "build/wasm/package/bin/ptec.js"]
PTEC_NODE_PLAIN_SIMD: Command = ["node", "--import", ROOT / "tests/node/without-relaxed-simd.js", *PTEC_NODE[1:]]
CHROMIUM: Command = ["node", HERE / "chromium.mjs"]
ONNXRUNTIME_WEB: Command = ["node", HERE / "onnxruntime_web.mjs"]


def torch_python(*words: str | Path) -> Command:
    return [os.environ["PTEC_TORCH_PYTHON"], *words]


def stock_python(*words: str | Path) -> Command:
    return [os.environ["PTEC_STOCK_PYTHON"], *words]


def processor_has(flag: str) -> bool:
    return flag in Path("/proc/cpuinfo").read_text().split()


def say(progress: str) -> None:
    print(f"==> {progress}", file=sys.stderr, flush=True)


def execute(command: Command) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        output = done.stdout[-2000:] + done.stderr[-2000:]
        raise Failure(f"exit {done.returncode} from {shlex.join(map(str, command))}\n{output}")
    return done.stdout
