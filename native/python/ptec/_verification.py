"""Checking a program against its model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _core
from ._arrays import CoreInputs, Inputs, core_calls
from ._eager import eager_oracle
from ._files import Model, Source, file_of, model_files
from ._options import settings
from ._table import parse, respell
from .errors import MismatchError, UsageError

if TYPE_CHECKING:
    from torch.nn import Module
    from typing_extensions import Unpack

    from ._option_types import VerifyOptions


@dataclass(frozen=True)
class Verification:
    """The fields of `ptec verify --json`. Printing it shows that command's report."""

    report: str
    passed: bool
    verdict: str
    quantized: bool
    calls: list[str]
    outputs: list[dict[str, Any]]
    written: list[dict[str, Any]]
    blind_spots: list[str]
    notes: list[str]
    worst_layers: list[dict[str, Any]]
    first_divergence: dict[str, Any] | None = None

    def __str__(self) -> str:
        return self.report


def _paired(
    calls: Iterable[Inputs] | None, expected: Iterable[Inputs] | None
) -> list[tuple[CoreInputs, CoreInputs | None]] | None:
    if calls is None and expected is None:
        return None
    inputs = [] if calls is None else list(core_calls(calls, "calls"))
    answers: list[CoreInputs | None] = [None] * len(inputs) if expected is None else [*core_calls(expected, "expected")]
    if len(answers) != len(inputs):
        raise UsageError(f"there are {len(inputs)} calls, but expected has the outputs of {len(answers)}")
    if not inputs:
        raise UsageError("calls is empty; leave it out to verify on the model's example")
    return list(zip(inputs, answers, strict=True))


def verify(
    model: Model,
    program: Source,
    calls: Iterable[Inputs] | None = None,
    *,
    eager: Module | None = None,
    expected: Iterable[Inputs] | None = None,
    limits: Mapping[str, int] | None = None,
    **options: Unpack[VerifyOptions],
) -> Verification:
    """Runs `calls` in order, or else the model's example, and raises `MismatchError` if an answer is wrong.

    The right answers are those of the module `eager`, or those in `expected`. With neither, ptec's reference
    interpreter runs the model's graph.
    """
    if eager is not None and expected is not None:
        raise UsageError("give either eager or expected")
    chosen = settings("verify", options, limits)
    pairs = _paired(calls, expected)
    with model_files({"": model}) as files:
        asking = nullcontext() if eager is None else eager_oracle(eager, model, files[""])
        with asking as oracle:
            reply, report, failure = _core.verify(files, file_of(program, "the program"), chosen, pairs, oracle)

    verification = Verification(report=respell(report.decode(errors="replace")), **parse(reply))
    if isinstance(failure, MismatchError):
        failure.verification = verification
    if failure:
        raise failure
    return verification
