"""The core's option table, under Python's names."""

from __future__ import annotations

import json
import re
from functools import cache
from typing import Any

from . import _core

Row = dict[str, Any]

# Files, tensors and limits are not in the table, because each front end takes them in its own way.
_OTHER_NAMES = {
    "--calibration": "calibration",
    "--call": "calls",
    "--external-weights": "external_weights",
    "--limit": "limits",
    "--tokenizer": "tokenizer",
}
_FLAG_AND_WORD = re.compile(r"(?<![\w/.-])(--[a-z][a-z\d-]*)(?: (?!--)([^\s,;)]*[^\s,;).]))?")


def _with_measures(fields: dict[str, Any]) -> dict[str, Any]:
    """JSON has no infinity and no NaN, so the core writes those as text."""
    measures = fields.keys() & {"largest_error", "relative_error", "snr_db"}
    return fields | {key: float(fields[key]) for key in measures}


def parse(reply: bytes) -> Any:
    return json.loads(reply.decode(errors="replace"), object_hook=_with_measures)


def _keyword(row: Row) -> str:
    return "_".join(filter(None, [row.get("backend"), row["name"]])).replace("-", "_")


@cache
def requests() -> dict[str, dict[str, Row]]:
    """For each request, its rows by keyword."""
    table = parse(_core.option_table())["requests"]
    return {request: {_keyword(row): row for row in rows} for request, rows in table.items()}


def _value_text(row: Row, word: str) -> str | None:
    """The Python for `word`, if that is a value of the option and not the next word of a sentence."""
    name, _, value = word.rpartition("=")
    if row["arity"] == "by-name" and name:
        text = _value_text(row, value)
        return text and f'{{"{name}": {text}}}'
    if word in (*row.get("choices", ()), *row.get("suggestions", ())):
        return f'"{word}"'
    is_number = row["kind"] in ("integer", "number") and word[0].isdigit()
    return word if is_number or word == row.get("placeholder") else None


def respell(message: str) -> str:
    """The core names an option by its flag: "add --max-dim x:0=N" becomes 'add max_dim={"x:0": N}'."""
    rows = {row["flag"]: row for request in requests().values() for row in request.values()}

    def in_python(match: re.Match[str]) -> str:
        flag, word = match.groups()
        rest = match.group()[len(flag) :]
        if flag not in rows:
            return _OTHER_NAMES.get(flag, flag) + ("" if flag in _OTHER_NAMES and word == "DIR" else rest)
        value = word and _value_text(rows[flag], word)
        return _keyword(rows[flag]) + (f"={value}" if value else rest)

    return _FLAG_AND_WORD.sub(in_python, message)
