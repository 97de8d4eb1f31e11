"""The ways in which a caller can give a model or a program."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from .errors import UsageError

if TYPE_CHECKING:
    from torch.export import ExportedProgram

FilePath: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = FilePath | bytes | bytearray | memoryview
Model: TypeAlias = "Source | ExportedProgram"


class File(NamedTuple):
    """A file or a folder at `path`, or else `data`. Messages call it `name`."""

    name: bytes
    path: bytes | None = None
    data: bytes | None = None


def is_torch(value: object, class_name: str) -> bool:
    """Whether `value` is, say, a "torch.nn.Module". This never imports torch, which need not be installed."""
    module, _, name = class_name.rpartition(".")
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def encoded_path(path: object, role: str) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"{role} must be a path, not a value of the type {type(path).__name__}")
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise UsageError(f"{role} holds a zero byte, which no path can")
    return encoded


def file_of(source: object, role: str) -> File:
    if isinstance(source, bytes | bytearray | memoryview):
        return File(role.encode(), data=source if isinstance(source, bytes) else bytes(source))
    path = encoded_path(source, role)
    return File(path, path)


def _model_file(model: Model, clean_up: ExitStack) -> File:
    if is_torch(model, "torch.nn.Module"):
        raise UsageError("a module must be exported first: give torch.export.export(module.eval(), example_inputs)")
    if not is_torch(model, "torch.export.ExportedProgram"):
        return file_of(model, "the model")
    # On disk the weights can be read one at a time, instead of being in memory twice.
    path = Path(clean_up.enter_context(tempfile.TemporaryDirectory(prefix="ptec-"))) / "model.pt2"
    with path.open("wb") as archive:
        sys.modules["torch.export"].save(model, archive)
    return File(b"the ExportedProgram", os.fsencode(path))


@contextmanager
def model_files(models: Model | Mapping[str, Model]) -> Iterator[dict[str, File]]:
    """Gives a file for each method. The name "" keeps the file's own."""
    by_method = models if isinstance(models, Mapping) else {"": models}
    if not by_method:
        raise UsageError("there is no model: give a path, bytes or an ExportedProgram")
    with ExitStack() as clean_up:
        yield {str(method): _model_file(model, clean_up) for method, model in by_method.items()}
