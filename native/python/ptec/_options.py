"""From keyword arguments to the JSON that the core reads."""

from __future__ import annotations

import difflib
import json
import os
from collections.abc import Mapping
from typing import Any

from ._table import Row, requests
from .errors import UsageError


def _in_its_form(row: Row, value: object) -> object:
    """One value may stand for a list of one, or for the value of every name."""
    if row["arity"] == "by-name":
        return dict(value) if isinstance(value, Mapping) else {"": value}
    if row["arity"] == "list":
        return list(value) if isinstance(value, list | tuple | set) else [value]
    return value


def _plain(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise UsageError(f"no option takes a value of the type {type(value).__name__}")


def settings(request: str, options: Mapping[str, object], limits: Mapping[str, int] | None = None) -> bytes:
    rows = requests()[request]
    by_flag = {}
    for keyword, value in options.items():
        if keyword not in rows:
            near = difflib.get_close_matches(keyword, rows, n=1)
            advice = f"did you mean {near[0]}?" if near else f"it has {', '.join(rows)}"
            raise UsageError(f"{request} has no option {keyword}; {advice}")
        if value is not None:
            by_flag[rows[keyword]["flag"]] = _in_its_form(rows[keyword], value)
    assignments = [f"{name}={value}" for name, value in (limits or {}).items()]
    return json.dumps({"options": by_flag, "limits": assignments}, default=_plain).encode()
