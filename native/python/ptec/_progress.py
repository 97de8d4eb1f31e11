"""One line on a terminal that shows how far a conversion is."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

OnProgress: TypeAlias = Callable[[str, int, int], object]
"""Takes the stage, and while that is "write" the bytes of weights that are done and their total."""

_QUIET_SECONDS = 0.5


@contextmanager
def progress_on_terminal() -> Iterator[OnProgress | None]:
    """Shows nothing for quick work, or if standard error is no terminal, and leaves nothing behind."""
    terminal = sys.stderr
    if terminal is None or not terminal.isatty():
        yield None
        return
    start = time.monotonic()
    width = 0

    def show(stage: str, done: int, total: int) -> None:
        nonlocal width
        if time.monotonic() - start < _QUIET_SECONDS:
            return
        line = f"ptec: writing weights, {100 * done // total}%" if total else f"ptec: {stage}"
        width = max(width, len(line))
        print(f"\r{line:{width}}", end="", file=terminal, flush=True)

    try:
        yield show
    finally:
        if width:
            print(f"\r{'':{width}}\r", end="", file=terminal, flush=True)
