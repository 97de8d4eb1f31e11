"""How a sample is judged where PyTorch promises less than one exact answer. Needs only NumPy.

The export step stores one rule with each sample:

values    Every output equals eager's, within the tolerance. This is the default.
types     Dtypes and shapes only: the entry is in UNINITIALISED, or it is in RANDOM and this sample
          drew random numbers in eager. So dropout with p=0 or outside training is judged on values.
prefix    A resized tensor: elements beyond the input's count are uninitialised, the rest must match.
ties      The last output indexes the input along `dim`, and equal elements may come in any order:
          the indices must be distinct and select the same values as eager's. With `ordered` false
          (topk's sorted=False) the results may also be permuted. A stable sort, argmax and max(dim)
          document their choice among ties, so they are judged on values.
spectrum  Singular vectors or eigenvectors, whose signs are free, as is their choice among equal values. The
          values must equal eager's, the vectors must be orthonormal, and together they must give the
          same matrix. `right_as_rows` is true where the last output is V transposed.
refusal   An input or output is sparse, which ptec does not have: `convert` must refuse.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from answers import Failure, compare, compare_types, compare_values

type Rule = dict[str, Any]
type Arrays = list[np.ndarray]

UNINITIALISED = {"empty", "empty_like", "empty_permuted", "empty_strided", "new_empty", "new_empty_strided"}
RESIZING = {"resize_", "resize_as_"}
TIE_BREAKING = {"argsort", "kthvalue", "median", "mode", "nanmedian", "sort", "topk"}
SPECTRAL = {"linalg.eigh", "linalg.svd", "svd"}
RANDOM = {
    "bernoulli",
    "cauchy",
    "exponential",
    "geometric",
    "log_normal",
    "multinomial",
    "nn.functional.alpha_dropout",
    "nn.functional.dropout",
    "nn.functional.dropout2d",
    "nn.functional.dropout3d",
    "nn.functional.feature_alpha_dropout",
    "nn.functional.fractional_max_pool2d",
    "nn.functional.fractional_max_pool3d",
    "nn.functional.multi_head_attention_forward",
    "nn.functional.rrelu",
    "nn.functional.scaled_dot_product_attention",
    "normal",
    "pca_lowrank",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "svd_lowrank",
    "uniform",
}


def judge_ties(source: np.ndarray, actual: Arrays, expected: Arrays, dim: int, ordered: bool) -> None:
    source = np.atleast_1d(source)
    dim %= source.ndim

    def with_dim(result: np.ndarray) -> np.ndarray:  # Undoes keepdim=False.
        return result if result.ndim == source.ndim else np.expand_dims(result, dim)

    indices = with_dim(actual[-1])
    if ((indices < 0) | (indices >= source.shape[dim])).any():
        raise Failure("an index is out of range")
    if (np.diff(np.sort(indices, dim), axis=dim) == 0).any():
        raise Failure("an index is repeated")
    selected = np.take_along_axis(source, indices, dim)
    wanted = np.take_along_axis(source, with_dim(expected[-1]), dim)
    for values in actual[:-1]:
        compare_values(with_dim(values), selected, "values beside their indices")
    if not ordered:
        selected, wanted = np.sort(selected, dim), np.sort(wanted, dim)
    if not np.array_equal(selected, wanted, equal_nan=True):
        raise Failure("the indices select other values")


def defined_by_spectrum(outputs: Arrays, right_as_rows: bool) -> Arrays:
    """The values, the matrix that they give with their vectors, and the vectors' products with each other."""
    left, values, right = outputs if len(outputs) == 3 else (outputs[1], outputs[0], outputs[1])
    right = right if right_as_rows else right.mT
    count = values.shape[-1]
    matrix = (left[..., :count] * values[..., None, :]) @ right[..., :count, :]
    return [values, matrix, left.mT @ left, right @ right.mT]


def judge(rule: Rule, inputs: Arrays, actual: Arrays, expected: Arrays) -> None:
    """Raise Failure unless `actual` is an answer that PyTorch could have given."""
    compare_types(actual, expected, "call")
    match rule["kind"]:
        case "values":
            compare(actual, expected, "call")
        case "types":
            pass
        case "prefix":
            kept = inputs[0].size
            compare_values(actual[0].ravel()[:kept], expected[0].ravel()[:kept], "kept elements")
        case "ties":
            judge_ties(inputs[0], actual, expected, rule["dim"], rule["ordered"])
        case "spectrum":
            defined = (defined_by_spectrum(outputs, rule["right_as_rows"]) for outputs in (actual, expected))
            compare(next(defined), next(defined), "what the vectors define:")
        case other:
            raise ValueError(f"no outputs can be judged by the rule {other!r}")
