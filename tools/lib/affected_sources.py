"""affected_sources.py [COMMIT]: prints the .cpp files that differ from COMMIT, or that include a header that does.

With no commit, or if the checks themselves have changed, it prints every .cpp file.
"""

import re
import subprocess
import sys
from pathlib import Path

AFFECT_EVERYTHING = (".clang-tidy", "tools/lib/tidy.txt", "cmake/Sources.cmake", "schemas/")
INCLUDE = re.compile(r'^#include ["<](.+)[">]', re.MULTILINE)


def git(*words: str) -> list[str]:
    return subprocess.run(["git", *words], check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


def includes_any(source: str, headers: set[str]) -> bool:
    """Match by the end of the path, which needs no include folders and errs only towards checking more."""
    names = [name.removeprefix("../") for name in INCLUDE.findall(Path(source).read_text())]
    return any(header.endswith(f"/{name}") for name in names for header in headers)


def affected(sources: set[str], base: str) -> set[str]:
    changed = {*git("diff", "--name-only", base), *git("ls-files", "--others", "--exclude-standard")}
    if any(path.startswith(AFFECT_EVERYTHING) for path in changed):
        return sources
    found: set[str] = set()
    new = changed & sources
    while new:
        found |= new
        new = {source for source in sources - found if includes_any(source, new)}
    return found


def main(base: str | None = None) -> None:
    listed = git("ls-files", "--cached", "--others", "--exclude-standard", "--", "*.cpp", "*.h")
    sources = {path for path in listed if Path(path).exists()}
    for source in sorted(affected(sources, base) if base else sources):
        if source.endswith(".cpp"):
            print(source)


if __name__ == "__main__":
    main(*sys.argv[1:])
