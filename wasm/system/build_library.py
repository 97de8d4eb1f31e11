"""Builds some files of one of Emscripten's system libraries, with the flags that Emscripten gives them."""

import argparse
import importlib
import logging
import sys
import tempfile
from pathlib import Path


def select(sources: list[str], stems: list[str], library: str) -> list[str]:
    missing = set(stems) - {Path(source).stem for source in sources}
    if missing:
        names = ", ".join(sorted(missing))
        sys.exit(f"error: Emscripten's {library} has no file called {names}; correct wasm/system/CMakeLists.txt")
    return [source for source in sources if Path(source).stem in stems]


def batch_cpp_files(sources: list[str], batch: Path) -> list[str]:
    """Replaces the C++ files by one that includes them, since they spend most of their time on the same headers."""
    # The files of libc++'s destructors declare their classes anew, and so must stay apart.
    batched = [source for source in sources if source.endswith(".cpp") and not source.endswith("_destructor.cpp")]
    if not batched:
        return sources
    batch.write_text("".join(f'#include "{source}"\n' for source in batched))
    return [str(batch), *(source for source in sources if source not in batched)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--emscripten", required=True, help="the folder that holds emcc.py")
    parser.add_argument("--library", required=True, help="a name that embuilder knows, such as libc-ww")
    parser.add_argument("--output", required=True, type=Path, help="the archive to write")
    parser.add_argument("stems", nargs="*", help="the source files, without folder or suffix (default: all)")
    options = parser.parse_args()

    sys.path.insert(0, options.emscripten)
    system_libs = importlib.import_module("tools.system_libs")
    library = system_libs.Library.get_all_variations()[options.library]
    sources = library.get_files()
    if options.stems:
        sources = select(sources, options.stems, options.library)

    with tempfile.TemporaryDirectory() as folder:
        sources = batch_cpp_files(sources, Path(folder, "batch.cpp"))

        # The modules are stripped, so debug information would only cost time.
        flags_with_debug_information = library.get_cflags
        library.get_cflags = lambda: [*flags_with_debug_information(), "-g0"]
        library.get_files = lambda: sources

        # Its progress lines would break up the build's own.
        system_libs.logger.setLevel(logging.WARNING)
        objects = library.build_objects(folder)
        options.output.unlink(missing_ok=True)
        system_libs.create_lib(str(options.output), objects)


if __name__ == "__main__":
    main()
