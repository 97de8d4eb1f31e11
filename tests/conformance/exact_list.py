"""Compare results with a file that lists them, so that any change fails until the file is changed too."""

from __future__ import annotations

import os
from pathlib import Path


def check_list(path: Path, results: dict[str, str]) -> int:
    """Print and count the differences; with PTEC_UPDATE set, write them to the file instead.

    A line is a name, two spaces and its result. An empty result has no line. The file's other names are left alone,
    so that a run on a part of the cases can use the list for all of them.
    """
    listed = dict(line.split("  ", 1) for line in path.read_text().splitlines())
    if os.environ.get("PTEC_UPDATE"):
        path.write_text("".join(f"{name}  {result}\n" for name, result in sorted((listed | results).items()) if result))
        return 0
    changed = [name for name, result in results.items() if result != listed.get(name, "")]
    for name in changed:
        print(f"FAIL  {name}  {results[name]!r}, where {path.name} has {listed.get(name, '')!r}")
    if changed:
        print("If that is intended, run this again with PTEC_UPDATE=1.")
    return len(changed)
