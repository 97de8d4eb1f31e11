"""Runs programs on ExecuTorch's own runtime.

That runtime aborts on some malformed programs, and importing it takes seconds, so it lives in a
worker process that is kept between programs and replaced when it dies. The worker is
$PTEC_STOCK_PYTHON, or else this interpreter.
"""

from __future__ import annotations

import json
import os
import re
import select
import subprocess
import sys
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

from answers import CallError, Failure

START_UP_SECONDS = 120
ROUTINE_LOG_LINE = re.compile(r"^\[cpuinfo_utils|arg \d+ with type id")


class StockRuntime:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout + START_UP_SECONDS
        self.worker: subprocess.Popen[str] | None = None
        self.log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115 (see close)

    @cached_property
    def facts(self) -> dict[str, Any]:
        """Its `version`, its `operators`, and whether it `switches_cache`."""
        return dict(self.ask(action="describe"))

    def is_older_than(self, release: str) -> bool:
        def numbers(version: str) -> list[int]:
            return [int(part) for part in version.split(".")[:2]]

        return numbers(self.facts["version"]) < numbers(release)

    def run(self, program: Path, calls: list[Path], out: Path, weight_cache: bool = False) -> None:
        if self.facts["switches_cache"]:
            self.ask(action="switch_weight_cache", enabled=weight_cache)
        self.ask(action="run", program=str(program), calls=list(map(str, calls)), out=str(out))

    def close(self) -> None:
        self.stop_worker()
        self.log.close()

    def stop_worker(self) -> None:
        if self.worker:
            self.worker.kill()
            self.worker.communicate()
            self.worker = None

    def ask(self, **request: Any) -> Any:
        self.log.seek(0)  # The worker shares this offset.
        self.log.truncate()
        if not self.worker:
            python = os.environ.get("PTEC_STOCK_PYTHON", sys.executable)
            command = [python, str(Path(__file__).with_name("stock_worker.py"))]
            pipe = subprocess.PIPE
            # glibc then overwrites what is freed, so that a weight that is used afterwards gives a wrong answer.
            env = os.environ | {"MALLOC_PERTURB_": "165"}
            self.worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=self.log, text=True, env=env)
        assert self.worker.stdin and self.worker.stdout
        print(json.dumps(request), file=self.worker.stdin, flush=True)
        if not select.select([self.worker.stdout], [], [], self.timeout)[0]:
            self.stop_worker()
            raise Failure(f"stock runtime: no answer in {self.timeout:.0f} s")
        line = self.worker.stdout.readline()
        if not line:
            status = self.worker.wait()
            self.stop_worker()
            raise Failure(f"stock runtime: died with status {status}: {self.last_words()}")
        reply = json.loads(line)
        if "error" in reply:
            raise CallError(f"stock runtime: {reply['error']}: {self.last_words()}")
        return reply["result"]

    def last_words(self) -> str:
        """The log names the failed check, where the exception has only an error code."""
        self.log.seek(0)
        lines = [line.strip() for line in self.log if not ROUTINE_LOG_LINE.search(line)]
        return " ".join(lines[-3:])
