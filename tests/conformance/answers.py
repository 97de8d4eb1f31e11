"""Read a call's arrays and compare them with PyTorch's answers. Needs only NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

# Allowed error, as a share of the largest finite expected magnitude. Other dtypes must be equal.
TOLERANCE = {"float64": 1e-9, "float32": 1e-4, "float16": 5e-3}


class Failure(Exception):
    """A case went wrong; the message says how."""


class CallError(Failure):
    """The runtime answered a call with an error, and neither crashed nor hung."""


def numbered(folder: Path, stem: str) -> list[Path]:
    """Return STEM_0, STEM_1, ... in order, and insist that none is missing."""
    paths = sorted(folder.glob(f"{stem}_*"), key=lambda path: int(path.stem.rsplit("_", 1)[1]))
    for i, path in enumerate(paths):
        if path.stem != f"{stem}_{i}":
            raise Failure(f"{folder.name} has {path.name} but no {stem}_{i}")
    return paths


def load_arrays(folder: Path, stem: str) -> list[np.ndarray]:
    return [np.load(path) for path in numbered(folder, stem)]


def compare_types(actual: Sequence[np.ndarray], expected: Sequence[np.ndarray], where: str) -> None:
    if len(actual) != len(expected):
        raise Failure(f"{where}: {len(actual)} outputs, not {len(expected)}")
    for i, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
            raise Failure(f"{where} output {i}: {got.dtype}{got.shape}, not {wanted.dtype}{wanted.shape}")


def compare_values(actual: np.ndarray, expected: np.ndarray, where: str) -> float:
    if expected.dtype.kind == "c":
        actual, expected = (np.stack([array.real, array.imag]) for array in (actual, expected))
    tolerance = TOLERANCE.get(expected.dtype.name)
    inexact = np.isfinite(expected) if tolerance else np.zeros(expected.shape, bool)
    if not np.array_equal(actual[~inexact], expected[~inexact], equal_nan=bool(tolerance)):
        raise Failure(f"{where}: values that must be equal differ")
    if not tolerance or not inexact.any():
        return 0.0
    got, wanted = actual[inexact].astype(float), expected[inexact].astype(float)
    error = float(np.abs(got - wanted).max() / max(np.abs(wanted).max(), 1e-6))
    if not error <= tolerance:
        raise Failure(f"{where}: error {error:.1e} is above {tolerance:.0e}")
    return error


def compare(actual: Sequence[np.ndarray], expected: Sequence[np.ndarray], where: str) -> float:
    """Return the largest error among a call's outputs, or raise Failure."""
    compare_types(actual, expected, where)
    pairs = enumerate(zip(actual, expected, strict=True))
    return max((compare_values(got, wanted, f"{where} output {i}") for i, (got, wanted) in pairs), default=0.0)


def compare_noise(actual: Sequence[np.ndarray], expected: Sequence[np.ndarray], where: str, min_snr: float) -> float:
    """For quantized models. Return the largest ratio of noise to signal, or raise Failure; `min_snr` is in dB."""
    compare_types(actual, expected, where)
    pairs = zip(actual, expected, strict=True)
    noise = float(np.max([np.linalg.norm(got - wanted) / np.linalg.norm(wanted) for got, wanted in pairs]))
    if not noise <= 10 ** (-min_snr / 20):
        raise Failure(f"{where}: {-20 * np.log10(noise):.1f} dB of signal to noise is below {min_snr}")
    return noise
