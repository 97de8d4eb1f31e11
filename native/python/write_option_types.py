"""Writes ptec/_option_types.py from the core's option table. tools/write-options runs it."""

from __future__ import annotations

from pathlib import Path

from ptec._table import Row, requests

PATH = Path(__file__).parent / "ptec/_option_types.py"
HEAD = '''"""The types of the options. tools/write-options writes this file."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from ._files import FilePath
'''
TYPES = {
    "flag": "bool",
    "integer": "int",
    "number": "float",
    "text": "str",
    "sizes": "Sequence[int]",
    "file": "FilePath",
}


def type_of(row: Row) -> str:
    one = TYPES[row["kind"]]
    forms = {"one": one, "list": f"{one} | Sequence[{one}]", "by-name": f"{one} | Mapping[str, {one}]"}
    return f"{forms[row['arity']]} | None"


def module_text() -> str:
    text = HEAD
    for request in ("convert", "inspect", "verify", "load", "generate"):
        text += f"\n\nclass {request.title()}Options(TypedDict, total=False):\n"
        text += "".join(f"    {keyword}: {type_of(row)}\n" for keyword, row in requests()[request].items())
    return text


if __name__ == "__main__":
    PATH.write_text(module_text())
