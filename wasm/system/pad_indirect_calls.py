"""pad_indirect_calls.py OBJDUMP MODULE: puts a `nop` after each indirect call at the border of a `try` block.

WebKit's interpreter takes an exception from `call_indirect` to come from the instruction after it. Without the `nop` it
runs the wrong handlers: it misses the block that the call ends, and enters one that follows the call.
"""

from __future__ import annotations

import re
import subprocess
import sys
from bisect import bisect_left
from pathlib import Path

HEADER_SIZE = 8
CODE_SECTION = 10
NOP = b"\x01"
OPCODES = {"try": 0x06, "catch": 0x07, "delegate": 0x18, "catch_all": 0x19}
BORDER = re.compile(r"\tcall_indirect\b.*\n *([0-9a-f]+):\s+(try|catch|catch_all|delegate)\b")
SECTION_START = re.compile(r"^([0-9a-f]+) <CODE>:", re.MULTILINE)


def read_number(data: bytes, start: int) -> tuple[int, int]:
    """Return an unsigned LEB128 number, and where it ends."""
    end = start + 1
    while data[end - 1] & 0x80:
        end += 1
    return sum((byte & 0x7F) << 7 * i for i, byte in enumerate(data[start:end])), end


def with_size(contents: bytes) -> bytes:
    size, digits = len(contents), bytearray()
    while size >= 0x80:
        digits.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*digits, size]) + contents


def borders_in(code: bytes, listing: str) -> list[int]:
    """Return the offsets in the code section that need a `nop` before them."""
    (start,) = SECTION_START.findall(listing)
    offsets = []
    for address, instruction in BORDER.findall(listing):
        offsets.append(int(address, 16) - int(start, 16))
        if code[offsets[-1]] != OPCODES[instruction]:
            sys.exit(f"llvm-objdump lists `{instruction}` at {address}, where the module has another instruction")
    return offsets


def padded(code: bytes, borders: list[int]) -> bytes:
    count, position = read_number(code, 0)
    parts = [code[:position]]
    for _ in range(count):
        size, start = read_number(code, position)
        position = start + size
        cuts = borders[bisect_left(borders, start) : bisect_left(borders, position)]
        ends = [*cuts, position]
        parts.append(with_size(NOP.join(code[cut : ends[i]] for i, cut in enumerate([start, *cuts]))))
    return b"".join(parts)


def main(objdump: str, path: Path) -> None:
    listing = subprocess.check_output([objdump, "--disassemble", "--no-show-raw-insn", str(path)], text=True)
    module = path.read_bytes()
    end = HEADER_SIZE
    while True:
        section = end
        size, start = read_number(module, section + 1)
        end = start + size
        if module[section] == CODE_SECTION:
            break
    code = module[start:end]
    path.write_bytes(module[: section + 1] + with_size(padded(code, borders_in(code, listing))) + module[end:])


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
