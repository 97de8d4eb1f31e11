"""python_call.py PROGRAM CALL_FOLDER RUNS: times `Program.run` on one thread, as `ptec bench --json` does."""

import json
import statistics
import sys
import time
from pathlib import Path

import ptec
from answers import compare, load_arrays

path, call, runs = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
program = ptec.load(path, threads=1)
inputs = load_arrays(call, "input")
compare(program.run(inputs), load_arrays(call, "expected"), path)

seconds = []
for _ in range(runs):
    start = time.perf_counter()
    program.run(inputs)
    seconds.append(time.perf_counter() - start)
print(json.dumps({"median_ms": 1000 * statistics.median(seconds)}))
