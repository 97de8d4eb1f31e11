"""The exceptions that ptec raises."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ._table import parse, respell

if TYPE_CHECKING:
    from ._verification import Verification


@dataclass(frozen=True)
class Location:
    """Where in the model's source something came from. Parts that are unknown are empty."""

    node: str
    op: str
    module: str
    file: str
    line: int

    def __str__(self) -> str:
        parts = [self.op or self.node, self.module and f"in {self.module}", self.file and f"({self.file}:{self.line})"]
        return " ".join(filter(None, parts))


class PtecError(Exception):
    """`summary` is the first line of its text, and `notes` are the others: more problems, or the next step."""

    def __init__(self, summary: str, notes: Sequence[str] = (), location: Location | None = None) -> None:
        super().__init__(summary)
        self.summary = summary
        self.notes = tuple(notes)
        self.location = location

    def __str__(self) -> str:
        return "\n  ".join([self.summary, *([f"at {self.location}"] if self.location else []), *self.notes])


class UsageError(PtecError, ValueError):
    """A wrong option or call."""


class IoError(PtecError, OSError):
    """A file could not be read or written."""


class FormatError(PtecError):
    """A file is damaged or of the wrong kind."""


class UnsupportedError(PtecError):
    """A valid model that ptec cannot convert or run."""


class ShapeError(PtecError):
    """An operator's arguments do not fit together."""


class InputError(PtecError, ValueError):
    """A call's inputs do not fit the program."""


class ExecutionError(PtecError):
    """A kernel failed on the data."""


class OutOfMemoryError(PtecError, MemoryError):
    """There is too little memory, or a limit on it was reached."""


class MismatchError(PtecError):
    """`verify` found different results."""

    verification: Verification


class InternalError(PtecError):
    """A fault in ptec."""


_BY_CODE: dict[str, type[PtecError]] = {
    "usage": UsageError,
    "io": IoError,
    "format": FormatError,
    "unsupported": UnsupportedError,
    "shape": ShapeError,
    "input": InputError,
    "execution": ExecutionError,
    "memory": OutOfMemoryError,
    "mismatch": MismatchError,
    "internal": InternalError,
}


def _printable(text: str) -> str:
    """Names from a model must not drive the terminal that shows a traceback."""
    return "".join(letter if letter.isprintable() or letter == "\n" else repr(letter)[1:-1] for letter in text)


def _from_core(reply: bytes) -> PtecError:
    problem = parse(reply)
    summary, *notes = (respell(_printable(line)) for line in [problem["message"], *problem["notes"]])
    location = None
    if where := problem.get("location"):
        location = Location(line=where.pop("line"), **{key: _printable(text) for key, text in where.items()})
    return _BY_CODE[problem["code"]](summary, notes, location)
