"""The arguments with which record.py calls each operator.

A recipe applies to the operators whose name, with or without its overload, matches the pattern. `x`, `y` and `z`
stand for the first three parameters; names that an overload lacks are ignored, and so is a recipe that PyTorch
refuses for it. An operator that no pattern matches gets the recipes in FALLBACK.
"""

from __future__ import annotations

from math import inf
from typing import Any

import torch

from tensors import chances, definite, given, index, invertible, mask, positive, real, tied, whole

type Recipe = dict[str, Any]
RECIPES: list[tuple[str, Recipe]] = []
FALLBACK: list[Recipe] = [{"x": real(2, 3), "other": real(3)}]
# For required parameters that a recipe leaves out. Other tensors take the shape of the first.
DEFAULTS: Recipe = {
    **{"dim": 1, "dim0": 0, "dim1": -1, "axis0": 0, "axis1": -1, "keepdim": True, "size": [3, 2], "n": 3, "m": 2},
    **{"other": 1.5, "value": 2, "fill_value": 2.5, "dtype": torch.float64, "eps": 1e-3, "momentum": 0.1},
    **{"training": False, "train": False, "align_corners": False, "groups": 1, "half_to_float": False},
    **{"cudnn_enabled": False, "device": "cpu"},
}


def add(pattern: str, *variations: Recipe, **shared: Any) -> None:
    RECIPES.extend((pattern, shared | variation) for variation in variations or [{}])


def each(name: str, *values: Any) -> list[Recipe]:
    return [{name: value} for value in values]


# Pointwise
add("add|sub|subtract|rsub", {}, {"alpha": -2}, x=real(2, 1, 3), y=real(2, 1))
add("div|divide|floor_divide|remainder|fmod", *each("rounding_mode", "floor", "trunc", None), x=real(2, 3), y=real(3))
add("div|floor_divide|remainder|fmod", x=given([0.0, 1, -1]), y=given(0.0), rounding_mode="floor")
add("addcmul|addcdiv", x=real(2, 3), y=real(3), value=2)
add("lerp", *each("weight", 0.25, real(3)), x=real(2, 3))
add("pow|float_power", {"x": positive(2, 3), "y": real(3)}, {"x": real(2, 3), "y": whole(3)})
add(r"pow\.Tensor_Scalar", *each("y", 0, 1, 2, 3, 5, 0.5, -0.5, -1, -2), x=real(4))
add("clamp|clip", {"min": real(3)}, {"max": 1}, {"min": -1, "max": 0.5}, {"min": 2, "max": 1}, x=real(2, 3))
add("clamp_min|clamp_max|ldexp", x=real(2, 3), y=real(3))
add("eq|ne|lt|le|gt|ge|(not|less|greater)_equal|less|greater|heaviside|logical_.*", x=tied(2, 4), y=tied(4))
add("isclose", {}, {"rtol": 0.5, "atol": 0.25, "equal_nan": True}, x=tied(2, 4), y=tied(4))
add("isin", {}, {"invert": True}, x=tied(2, 3), y=tied(2))
add("bitwise_.*|__.*__", x=whole(2, 3), y=whole(3))
add("round|special_round", *each("decimals", 1, -1), x=given([0.5, 1.5, -2.5, 14.26, -37.01]))
add("nan_to_num", {}, {"nan": 1.0, "posinf": 2.0, "neginf": -3.0}, x=given([1, inf, -inf, inf - inf]))
add("sign|sgn|signbit|isnan|isinf|isfinite|isposinf|isneginf", x=given([1.5, -2, 0.0, -0.0, inf, -inf]))
add("sign|sgn|isnan|isinf|isfinite|signbit", x=real(4))
add("where", x=mask(2, 3), y=real(3), z=real(2, 1))
add("masked_fill", *each("value", 2, -inf), x=real(2, 3), mask=mask(3))
add("(special_)?logit", {}, {"eps": 0.2}, x=chances(6))
add("a(rc)?(sin|cos|tanh)|(special_)?erfinv|special_ndtri", x=given([-1, -0.999, -0.3, 0, 1e-6, 0.2, 0.6, 1, 2]))
add("(special_)?erfc|special_erfcx|special_log_ndtr", *each("x", real(6), given([5, 8.0]), given([-30, 30.0])))
add("special_.*bessel_[ijky][01]|(special_)?i[01]e?", *each("x", real(6), given([9.0, 20]), given([30.0, 31])))
add("special_airy_ai", *each("x", positive(6), given([-20, -7.5, -6.5, -3, -1]), given([2.5, 3.0])))
add("(special_)?polygamma", *each("x", 0, 1, 2, 5), y=given([-2.25, -0.5, 0.375, 1, 12.5]))
add("mvlgamma|special_multigammaln", x=given([1.25, 2, 7.5]), p=3)
add("igammac?|special_gammaincc?|special_zeta", x=positive(2, 4), y=positive(4))
add("special_.*_polynomial_.*", x=real(2, 4), y=given([-1.0, 0, 1, 4]))

# Factories
add(
    "zeros|ones|full|empty|new_(zeros|ones|full|empty)|.*_like|_empty_dim_order",
    {},
    {"dtype": torch.int32},
    high=5,
    low=2,
)
add("eye|randn?|randperm", n=3)
add("empty_(strided|permuted)|new_empty_strided", stride=[2, 1], physical_layout=[0, 1])
add("scalar_tensor", {}, {"dtype": torch.int64}, s=2.5)
add("arange", {"start": 7, "end": 1, "step": -2}, {"start": 0.5, "end": 3.2, "step": 0.7}, {"start": 1, "end": 4})
add("linspace|logspace", *each("steps", 0, 1, 5), {"steps": 4, "dtype": torch.int64}, start=-1.5, end=2.0, base=2.0)
add("tril|triu", *each("diagonal", -1, 0, 1), x=real(2, 2, 3))
add("tri[lu]_indices", row=3, col=4, offset=1)
add("one_hot", x=index(4, 2, 2), num_classes=4)
add(".*_window", *each("periodic", True, False), window_length=5, alpha=0.5, beta=0.4)
add(".*_window", *each("window_length", 0, 1, 3), periodic=False, alpha=0.5, beta=8.0)
add("stft", {}, {"win_length": 3, "window": real(3), "normalized": True}, x=real(2, 6), n_fft=4, return_complex=False)
add("randint|normal", low=2, high=5, mean=real(3), std=positive(2, 3))
add("bernoulli|geometric", x=chances(4), p=0.25)
add("multinomial", *each("replacement", True, False), x=chances(2, 4), num_samples=3)

# Views, casts and shapes
add(
    "to|_to_copy|convert_element_type|_to_dim_order_copy|type_as",
    *each("dtype", torch.int32, torch.bool),
    other=mask(1),
)
add("copy", x=real(2, 3), y=whole(3))
add("fill", x=real(2, 3), y=2)
add("view(_copy)?|_unsafe_view|reshape", x=real(2, 3), y=[-1, 1, 2])
add("view_as|reshape_as|resize_as", x=real(2, 3), y=real(3, 2))
add("resize", x=real(2, 3), y=[2, 2])
add("unflatten", x=real(2, 4), sizes=[2, -1])
add("squeeze(_copy)?|unsqueeze(_copy)?", *each("dim", 0, -2), x=real(2, 1, 3))
add("atleast_.d", x=real(3), tensors=[real(), real(2), real(2, 2)])
add("expand(_copy)?|broadcast_to|expand_as", x=real(2, 1), size=[2, 2, 3], other=real(2, 3))
add("permute(_copy)?|movedim|moveaxis", x=real(2, 3, 2), dims=[2, 0, 1], source=[0], destination=[-1])
add("slice(_copy)?", {"start": 1, "end": 9, "step": 2}, {"start": -3, "end": -1}, x=real(2, 5), dim=1)
add("select(_copy)?|narrow(_copy)?", x=real(2, 4), index=-1, start=-3, length=2)
add(
    "(unsafe_)?(split|chunk).*|.*split|unbind(_copy)?",
    x=real(4, 2, 2),
    dim=0,
    split_size=3,
    split_sizes=[1, 3],
    chunks=3,
    sections=2,
    indices=[1, 2],
)
add(r"split\.sizes", x=real(4, 2), y=[1, 3])
add("diagonal(_copy)?|linalg_diagonal", *each("offset", 1, -1), x=real(3, 2, 3), dim1=2, dim2=0)
add("unfold(_copy)?", x=real(5, 2), dimension=0, size=3, step=2)
add("as_strided.*", x=real(2, 4), src=real(2, 2), size=[2, 2], stride=[1, 3], storage_offset=1)
add("cat|concat|concatenate", x=[real(2, 1), whole(2, 2), real(0)], dim=-1)
add(
    "stack|.stack|row_stack|column_stack|meshgrid|cartesian_prod",
    *each("indexing", "ij", "xy"),
    x=[real(3), real(3)],
    dim=-1,
)
add("_chunk_cat|block_diag|broadcast_tensors", x=[real(3, 1), real(3, 2)], dim=0, num_chunks=2)
add("repeat|tile", *each("y", [2, 1, 2], [0, 2]), x=real(2, 2))
add(r"repeat_interleave\.Tensor", x=given([2, 0, 3]), output_size=5)
add(r"repeat_interleave\.self_int", {}, {"dim": 1}, x=real(2, 2), y=2)
add(r"repeat_interleave\.self_Tensor", x=real(2, 3), y=given([2, 0, 1]), dim=1, output_size=3)
add(r"repeat_interleave\.(self_)?Tensor", x=given([2, 0, 3]), y=given([1, 2, 0]))
add("bincount", {}, {"minlength": 7}, {"weights": real(4)}, x=given([3, 0, 3, 1]))
add(r"tensor_split\.tensor_indices_or_sections", x=real(2, 5), y=given([1, -1, 3, 9]), dim=1)
add("combinations", *each("with_replacement", True, False), x=real(4), r=3)
add("roll", {"shifts": [4]}, {"shifts": [-1, 5], "dims": [0, -1]}, x=real(2, 3))
add("flip", *each("dims", [0, -1], []), x=real(2, 2, 3))
add("rot90", *each("k", 1, 2, -1))
add("diag|diagflat|diag_embed", {"x": real(2)}, {"x": real(2, 2)}, diagonal=-1, offset=1, dim1=-1, dim2=0)
add("slice_scatter", x=real(2, 4), src=real(2, 2), dim=1, start=1, step=2)
add("select_scatter|diagonal_scatter", x=real(2, 3), src=real(2), index=-1, offset=1)
add("constant_pad_nd", x=real(2, 3), pad=[1, -1, 0, 1], value=2)

# Indexing
INDICES = [[index(3, 2, low=-3)], [index(3, 2, 1), None, index(2, 2)], [None, given([True, False]), index(2, 1)]]
add("index|_unsafe_index", *each("indices", *INDICES, [mask(3, 2)]), x=real(3, 2, 2))
add("(_unsafe_)?index_put", *each("indices", *INDICES), x=real(3, 2, 2), values=real(), accumulate=True)
add("index_put", *each("values", real(), real(2), real(2, 2)), x=real(3, 2), indices=[given([True, False, True])])
add("_unsafe_masked_index.*", x=real(3), mask=given([True, False]), indices=[given([1, 7])], fill=2, values=real(2))
add("index_(select|copy|add|fill)", x=real(2, 3), index=given([2, 0]), source=real(2, 2), alpha=2, value=2.0)
add("gather|take_along_dim", x=real(2, 3), index=index(3, 2, 4), indices=index(3, 1, 4), dim=-1)
add("take|put", *each("accumulate", True, False), x=real(2, 3), index=given([[5, -2]]), source=real(2))
add("scatter", *each("reduce", "add", "multiply"), x=real(2, 3), index=given([[2, 0]]), src=real(2, 3))
add("scatter_add", x=real(2, 3), index=index(3, 2, 4), src=real(2, 4))
for own in (True, False):
    reductions = each("reduce", "sum", "prod", "mean", "amax", "amin")
    add("scatter_reduce", *reductions, x=real(2, 3), index=index(2, 2, 3), src=real(2, 4), include_self=own)
    add("index_reduce", *reductions, x=real(2, 3), index=given([2, 0, 2]), source=real(2, 3), include_self=own)
add("masked_select|masked_scatter", x=real(2, 3), mask=mask(3), source=real(6))
add("nonzero.*|argwhere|count_nonzero|any|all", {"size": 2}, {"size": 7, "dim": 0, "keepdim": True}, x=tied(2, 3))

# Reductions, scans and sorting
DIMS = [{}, {"dim": [-1, 0], "keepdim": True}, {"dim": 1, "keepdim": False}]
add(
    "(nan)?(sum|mean)|prod|a?min|a?max|aminmax|arg(min|max)|(special_)?logsumexp", *DIMS, x=real(2, 3, 2), other=real(2)
)
add("sum|mean|prod|cumsum|cumprod", dtype=torch.float64)
add("sum_to_size", x=real(2, 3, 2), size=[3, 1])
add("(var|std)(_mean)?", *DIMS, {"correction": 0.5, "unbiased": False}, x=real(2, 3, 2))
add("linalg_vector_norm|norm|dist", *[{"ord": p, "p": p, "dim": 1} for p in (0, 1, 2, -1.5, inf, -inf)], other=real(3))
add("renorm", p=2, maxnorm=2.5)
add(
    "cumsum|cumprod|cummax|cummin|logcumsumexp|a?r?g?sort|msort",
    *each("descending", True, False),
    x=tied(2, 7),
    dim=1,
    stable=True,
)
add("diff", {"n": 1}, {"n": 2, "prepend": real(2, 1), "append": real(2, 2)})
add("trapz|(cumulative_)?trapezoid", y=given([0, 0.5, 2]), dx=0.5)
add(r"gradient\.(scalarint|scalararray|array)", *each("edge_order", 1, 2), x=real(2, 4), spacing=0.5, dim=1)
add(r"gradient\.scalarray.*", x=real(2, 4), spacing=[0.5], dim=1)
add(r"gradient\.tensor.*", *each("edge_order", 1, 2), x=real(2, 4), spacing=[given([0, 0.5, 2, 3])], dim=1)
add("topk|kthvalue|(nan)?median", *each("largest", True, False), x=real(4, 2), k=2, dim=0)
add("mode", x=given([[3.0, 1, 3, 1, 2], [5, 5, 4, 5, 6]]))
add(
    "(nan)?quantile",
    *each("interpolation", "linear", "lower", "higher", "midpoint", "nearest"),
    x=real(2, 4),
    q=chances(2),
    dim=1,
)
add("(nan)?quantile", q=0.3, keepdim=True)
add("searchsorted", {}, {"right": True, "out_int32": True}, x=given([-1, 0, 0, 0.5, 3]), y=tied(2, 2))
add(
    "searchsorted", x=given([[2, 0, -1.0], [0, 3, 1]]), y=tied(2, 2), sorter=given([[2, 1, 0], [0, 2, 1]]), side="right"
)
add("bucketize", *each("right", True, False), x=tied(2, 2), y=given([-1, 0, 0.5]))
add("_unique2|unique_consecutive", x=tied(2, 4), return_inverse=True, return_counts=True)
add(
    "unique_dim|unique_consecutive",
    x=given([[2, 2, 1, 2], [0, 0, 3, -1]]),
    dim=1,
    return_inverse=True,
    return_counts=True,
)
add("histc", {}, {"min": -1, "max": 2}, x=real(9), bins=4)
WEIGHTS = [{}, {"weight": chances(4), "density": True}]
add(r"histogram\.bin_ct", *WEIGHTS, {"range": [-1.0, 2.0]}, x=real(4), bins=3)
add(r"histogram\.bins_tensor", *WEIGHTS, x=tied(4), bins=given([-1, 0, 2.0]))
add("histogramdd|_histogramdd_(bin_edges|from_bin_cts)", *WEIGHTS, x=real(4, 1), bins=[3])
add(r"histogramdd\.TensorList_bins|_histogramdd_from_bin_tensors", x=tied(4, 1), bins=[given([-1, 0, 2.0])])
add("segment_reduce", *each("y", "sum", "mean", "prod", "max", "min"), x=real(5, 2), lengths=given([2, 0, 3]))
add("segment_reduce", *each("y", "mean", "max"), x=real(2, 4), offsets=given([[1, 1, 3], [0, 2, 4]]), axis=1, initial=2)

# Products and linear algebra
add(
    "mm|matmul|linalg_matmul",
    {},
    {"x": real(2, 1, 2, 3), "y": real(2, 3, 1)},
    {"x": real(3)},
    x=real(2, 3),
    y=real(3, 2),
)
add("bmm", x=real(2, 2, 3), y=real(2, 3, 1))
add("mv|inner|linalg_vecdot|cross|linalg_cross", {"y": real(3)}, {"y": real(2, 3)})
add("v?dot|outer|ger", x=real(3), y=real(3))
add("linear", {}, {"bias": real(2)}, x=real(2, 1, 3), y=real(2, 3))
add("addmm", *each("beta", 0, 2), x=real(2), y=real(2, 3), z=real(3, 2), alpha=3)
add("addmv", x=real(2), y=real(2, 3), z=real(3), alpha=3)
add("addr", x=real(2), y=real(3), z=real(2), beta=2)
add("baddbmm|addbmm", x=real(2), y=real(2, 1, 3), z=real(2, 3, 2), beta=2)
add("einsum", *each("x", "bij,bjk->bik", "...ij,...jk", "iaj,ijb", "iij,xjy->y"), y=[real(2, 2, 3), real(2, 3, 1)])
add("einsum", x="i,ij,j->", y=[real(2), real(2, 3), real(3)])
add("tensordot", x=real(2, 3, 2), y=real(2, 2, 3), dims_self=[1, 0], dims_other=[-1, 1])
add("kron", x=real(2), y=real(2, 2))
add("linalg_multi_dot|chain_matmul", x=[real(2, 3), real(3, 1), real(1, 2)])
add("cdist|_cdist_forward|_euclidean_dist", *each("p", 0.0, 1.0, 2.0, 3.0, inf), x=real(2, 2, 3), y=real(2, 3))
add("pdist|_pdist_forward", *each("p", 1.0, 2.0), x=real(3, 2))
add("(linalg_)?matrix_power", *each("n", 0, 3, -2), x=invertible(2, 2))
add(
    "(linalg_|_linalg_)?(det|slogdet|inv|inv_ex|cond)|inverse|logdet", {}, {"p": 1}, {"p": "fro"}, x=invertible(2, 3, 3)
)
add("_?linalg_solve(_ex)?", {"y": real(3)}, {"y": real(2, 3), "left": False}, x=invertible(2, 3, 3))
add("linalg_lu(_factor(_ex)?)?|_lu_with_info|geqrf|(linalg_)?qr", *each("x", real(3, 2), real(2, 3)))
add("(linalg_)?qr", x=real(3, 2), mode="complete", some=False)
PIVOTS = given([2, 2], torch.int32)
add("lu_unpack", x=real(3, 2), y=PIVOTS)
add("lu_solve", x=real(2, 3), y=invertible(2, 2), z=PIVOTS)
add("linalg_lu_solve", {}, {"adjoint": True}, {"left": False}, x=definite(2, 2), y=PIVOTS, z=real(2, 2))
add(
    "linalg_solve_triangular", {"upper": True}, {"upper": False, "left": False, "unitriangular": True}, x=definite(3, 3)
)
add("triangular_solve|cholesky_solve", {}, {"upper": False, "transpose": True}, x=real(3, 2), y=definite(3, 3))
add("(linalg_)?cholesky(_ex)?|cholesky_inverse", *each("upper", True, False), x=definite(3, 3))
add("linalg_tensorinv|linalg_tensorsolve", x=given([[[2.0, 1]], [[1, 3]]]), ind=1, other=real(2))
add(
    "linalg_householder_product|orgqr|ormqr",
    {},
    {"left": False, "transpose": True},
    x=real(3, 2),
    y=real(2),
    z=real(3, 3),
)
add("linalg_eigvalsh|_?linalg_eigh", *each("UPLO", "L", "U"), x=real(3, 3))
add("_linalg_eigh|_linalg_svd|svd", x=real(2, 2), compute_v=False, compute_uv=False)
add("_?linalg_svd|svd", {"x": real(2, 3, 2)}, {"x": real(2, 3), "full_matrices": True, "some": False})
add("linalg_ldl_factor(_ex)?", *each("x", real(2, 3, 3), given([[0.0, 0, 0], [1, 0, 0], [2, 3, 0]])))
add("linalg_ldl_solve", x=definite(3, 3), y=given([-3, -3, 3], torch.int32), z=real(2, 3, 2))
add("(linalg_)?matrix_exp", x=real(2, 3, 3))
add(
    "linalg_(svdvals|pinv|matrix_rank)|pinverse",
    *each("x", real(2, 3), given([[1.0, 2], [2, 4], [3, 6]])),
    tol=1e-4,
    rtol=1e-4,
    rcond=1e-4,
)
add(r"linalg_(matrix_)?norm|nuclear_norm\.dim", *each("ord", 1, -2, inf, "fro", "nuc"), x=real(2, 2, 3), dim=[2, 0])
add("linalg_norm|nuclear_norm")
add("linalg_vander", x=real(3))

# Python's numbers
add("item|_local_scalar_dense|_assert_.*", x=given(True), assert_msg="holds", size=[], dtype=None)
add("sym_constrain_range.*", size=3, min=0, max=5)
