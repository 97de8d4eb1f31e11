"""Converts PyTorch models to ExecuTorch programs, and runs them."""

from ._conversion import Conversion, ProgramBytes, convert, inspect
from ._core import version as __version__
from ._generation import Generation, GenerationResult, Piece
from ._program import Program, load
from ._text import Tokenizer
from ._verification import Verification, verify
from .errors import (
    ExecutionError,
    FormatError,
    InputError,
    InternalError,
    IoError,
    Location,
    MismatchError,
    OutOfMemoryError,
    PtecError,
    ShapeError,
    UnsupportedError,
    UsageError,
)

__all__ = [
    "Conversion",
    "ExecutionError",
    "FormatError",
    "Generation",
    "GenerationResult",
    "InputError",
    "InternalError",
    "IoError",
    "Location",
    "MismatchError",
    "OutOfMemoryError",
    "Piece",
    "Program",
    "ProgramBytes",
    "PtecError",
    "ShapeError",
    "Tokenizer",
    "UnsupportedError",
    "UsageError",
    "Verification",
    "__version__",
    "convert",
    "inspect",
    "load",
    "verify",
]
