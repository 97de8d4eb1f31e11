"""Converting and describing models."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

from . import _core
from ._arrays import CoreInputs, Inputs, core_calls
from ._files import FilePath, Model, encoded_path, model_files
from ._options import settings
from ._progress import OnProgress, progress_on_terminal
from ._table import parse

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._option_types import ConvertOptions, InspectOptions

    class ConvertArguments(ConvertOptions, total=False):
        external_weights: FilePath
        tokenizer: FilePath
        calibration: Iterable[Inputs] | Mapping[str, Iterable[Inputs]]
        limits: Mapping[str, int]
        on_progress: OnProgress


@dataclass(frozen=True)
class Conversion:
    """What `convert` did. docs/python.md explains the fields."""

    program_bytes: int
    external_bytes: int
    planned_bytes: int
    kernel_calls: int
    delegate_calls: int
    delegated: int
    not_in_stock_runtime: list[str]
    quantization_loss: list[dict[str, Any]]
    guessed_bounds: list[dict[str, Any]]
    left_out: list[dict[str, Any]]
    oldest_executorch: str | None = None
    generation: dict[str, Any] | None = None


class ProgramBytes(bytes):
    """The bytes of a .pte, with what `convert` did to make them."""

    conversion: Conversion

    def __repr__(self) -> str:
        return f"<a .pte of {len(self)} bytes>"


def _calls_by_method(
    calibration: Iterable[Inputs] | Mapping[str, Iterable[Inputs]] | None,
) -> dict[str, Iterable[CoreInputs]] | None:
    if calibration is None:
        return None
    by_method = calibration if isinstance(calibration, Mapping) else {"": calibration}
    return {method: core_calls(calls, "calibration") for method, calls in by_method.items()}


@overload
def convert(
    model: Model | Mapping[str, Model], output: None = None, **options: Unpack[ConvertArguments]
) -> ProgramBytes: ...
@overload
def convert(
    model: Model | Mapping[str, Model], output: FilePath, **options: Unpack[ConvertArguments]
) -> Conversion: ...
def convert(
    model: Model | Mapping[str, Model], output: FilePath | None = None, **options: Unpack[ConvertArguments]
) -> ProgramBytes | Conversion:
    """Converts an `ExportedProgram`, a .pt2 or a language model's folder. A dict has a model for each method.

    It writes the program to `output`, which changes only if all goes well. Without one it returns the bytes.
    """

    def path_or_none(path: FilePath | None, role: str) -> bytes | None:
        return None if path is None else encoded_path(path, role)

    program = path_or_none(output, "output")
    weights = path_or_none(options.pop("external_weights", None), "external_weights")
    tokenizer = path_or_none(options.pop("tokenizer", None), "tokenizer")
    calibration = _calls_by_method(options.pop("calibration", None))
    limits = options.pop("limits", None)
    on_progress = options.pop("on_progress", None)
    chosen = settings("convert", options, limits)
    with progress_on_terminal() as show, model_files(model) as files:
        reply, data = _core.convert(files, chosen, program, weights, tokenizer, calibration, on_progress or show)

    conversion = Conversion(**parse(reply))
    if output is not None:
        return conversion
    program_bytes = ProgramBytes(data)
    program_bytes.conversion = conversion
    return program_bytes


def inspect(
    file: Model, *, limits: Mapping[str, int] | None = None, **options: Unpack[InspectOptions]
) -> dict[str, Any]:
    """Describes a model or a program, as `ptec inspect --json` does."""
    with model_files(file) as files:
        description: dict[str, Any] = parse(_core.inspect(files, settings("inspect", options, limits)))
    return description
