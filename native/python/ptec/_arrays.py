"""The ways in which a caller can give a call's tensors."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._files import is_torch
from .errors import InputError, UsageError

Array: TypeAlias = NDArray[Any]
Inputs: TypeAlias = Sequence[object] | Mapping[str, object] | Array
"""Tensors by position or by name, or the only one."""
CoreInputs: TypeAlias = list[object] | dict[str, object]


def _readable(value: Any) -> object:
    """An object whose DLPack form has the values of `value`."""
    if not isinstance(value, np.ndarray):
        if is_torch(value, "torch.Tensor"):
            # DLPack has no field for a conjugation or a negation that PyTorch has put off.
            return value.detach().resolve_conj().resolve_neg().cpu()
        if hasattr(value, "__dlpack__"):
            return value
        try:
            value = np.asarray(value)
        except ValueError as problem:
            raise InputError(f"an input is no array: {problem}") from None
    if value.flags.aligned and value.flags.c_contiguous and value.dtype.isnative:
        return value
    return np.array(value, dtype=value.dtype.newbyteorder("="), order="C")


def core_inputs(inputs: object) -> CoreInputs:
    if isinstance(inputs, (list, tuple)):
        return [_readable(value) for value in inputs]
    if isinstance(inputs, Mapping):
        return {str(name): _readable(value) for name, value in inputs.items()}
    return [_readable(inputs)]


def core_calls(calls: Iterable[Inputs], keyword: str) -> Iterator[CoreInputs]:
    if isinstance(calls, str | os.PathLike | Mapping):
        raise UsageError(f"{keyword} takes a list with the arrays of each call, such as [[numpy.load(path)]]")
    return map(core_inputs, calls)
