"""run_tidy.py BUILD_FOLDER: runs clang-tidy on the files named on standard input, and prints only its findings.

A file that the build compiles as part of a batch is checked through that batch.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

BATCH_MEMBER = re.compile(r'^#include "(.+\.cpp)"', re.MULTILINE)
NOISE = re.compile(r"^\d+ .* generated\.\n", re.MULTILINE)
ROOT = Path.cwd()


type Command = dict[str, str]


def commands_by_source(commands: list[Command]) -> dict[Path, Command]:
    """For each source that the build compiles, the command of that file or of its batch."""
    found = {}
    for command in commands:
        unit = Path(command["file"])
        is_batch = "Unity" in unit.parts
        for source in BATCH_MEMBER.findall(unit.read_text()) if is_batch else [unit]:
            found[Path(source).resolve()] = command
    return found


def windows_flags() -> list[str]:
    """The include folders and macros with which Zig compiles for Windows."""
    compiler = ["tools/lib/zig", "c++", "x86_64-windows-gnu", "-###", "-c", "native/windows/main.cpp"]
    command = subprocess.run(compiler, capture_output=True, text=True).stderr
    flags = ["--target=x86_64-w64-windows-gnu", "-nostdlibinc"]
    flags += [f"-D{macro}" for macro in re.findall(r'"-D" "([^"]+)"', command)]
    # The compiler's own headers, which lie between those of C++ and of C, must be clang-tidy's.
    for folder in re.findall(r'"-isystem" "([^"]+)"', command):
        if "/libcxx" in folder:
            flags.append(f"-isystem{folder}")
        elif "/libc/" in folder:
            flags.append(f"-idirafter{folder}")
    return flags


def borrowed_command(source: Path, model: Command) -> Command:
    """For what the native build leaves out: the examples, the code for WebAssembly and Windows, and a few tests."""
    words = shlex.split(model["command"])
    words = words[: words.index("-o")]
    if source.is_relative_to(ROOT / "wasm"):
        sysroot = os.environ["PTEC_WASM_SYSROOT"]
        words += ["--target=wasm32-unknown-emscripten", "-msimd128", "-pthread", "-fwasm-exceptions"]
        words += [f"--sysroot={sysroot}", f"-isystem{sysroot}/include/compat"]
    elif source.is_relative_to(ROOT / "native/windows"):
        words += windows_flags()
    else:
        torch = Path(os.environ["PTEC_CACHE"], "torch/include")
        words += [f"-isystem{torch}", f"-isystem{torch}/torch/csrc/api/include"]
    return {"directory": model["directory"], "file": str(source), "command": shlex.join([*words, "-c", str(source)])}


def is_clean(database: Path, unit: str) -> bool:
    done = subprocess.run(["clang-tidy", "--quiet", "-p", str(database), unit], capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + NOISE.sub("", done.stderr), end="", flush=True)
    return done.returncode == 0


def main(build: Path) -> int:
    known = commands_by_source(json.loads((build / "compile_commands.json").read_text()))
    sources = [Path(line).resolve() for line in sys.stdin.read().splitlines()]
    commands = [
        known.get(source) or borrowed_command(source, known[ROOT / "native/posix/main.cpp"]) for source in sources
    ]
    units = {command["file"]: command for command in commands}

    database = build / "checked"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(units.values())))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(partial(is_clean, database), units))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
