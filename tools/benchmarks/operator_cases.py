"""Calls of single operators. Each is made at a usual size, `n` = 1, and at ten times that."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn, rand, randint, randn

type Inputs = Callable[[int], list[Tensor]]


@dataclass
class OperatorCase:
    function: Callable[..., Any]
    inputs: Inputs


CASES: dict[str, OperatorCase] = {}


def add(inputs: Inputs, **functions: Callable[..., Any]) -> None:
    CASES.update({name: OperatorCase(function, inputs) for name, function in functions.items()})


def named(*names: str, within: Any = torch) -> dict[str, Callable[..., Any]]:
    return {name: getattr(within, name) for name in names}


def matrices(count: int) -> Inputs:
    """The rows grow, which shows any cost that is quadratic along a dim."""
    return lambda n: [randn(256, 1024 * n) for _ in range(count)]


def integers(dtype: torch.dtype) -> Inputs:
    return lambda n: [randint(256, (256, 1024 * n), dtype=dtype) for _ in range(2)]


def distinct(n: int) -> list[Tensor]:
    """No row has equal values, among which PyTorch's choice is not promised."""
    return [rand(256, 1024 * n).argsort().float() / 7 - 50]


def images(n: int) -> list[Tensor]:
    return [randn(n, 64, 64, 64)]


def ids(count: int, limit: int) -> Tensor:
    return randint(limit, (count,))


def over_rows(index: Tensor, like: Tensor) -> Tensor:
    return index[:, None].expand_as(like)


def nearest_rotation(x: Tensor) -> Tensor:
    left, _, right = torch.linalg.svd(x)
    return left @ right


# Functions of each element
add(matrices(1), **named("exp", "exp2", "expm1", "erf", "erfc", "sin", "cos", "tan", "atan", "sinh", "tanh", "asinh"))
add(matrices(1), **named("sigmoid", "sign", "round", "frac", "nan_to_num", "isfinite", "i0"))
add(lambda n: [rand(256, 1024 * n) * 0.98 + 0.01], **named("log", "log2", "log1p", "sqrt", "rsqrt", "asin", "acos"))
add(lambda n: [rand(256, 1024 * n) * 0.98 + 0.01], **named("atanh", "erfinv", "logit", "lgamma", "digamma"))
add(
    lambda n: [rand(64, 1024 * n) * 8 + 0.01],
    **named("i1e", "bessel_j0", "bessel_y1", "modified_bessel_k0", "scaled_modified_bessel_k1", within=torch.special),
    **named("airy_ai", "erfcx", "log_ndtr", within=torch.special),
)
add(lambda n: [rand(256, 1024 * n)], ndtri=torch.special.ndtri, trigamma=lambda x: x.polygamma(1))
add(lambda n: [rand(256, 1024 * n)], pow=lambda x: x**2.2)
add(matrices(1), **named("relu", "gelu", "silu", "mish", "softplus", "selu", "hardshrink", "logsigmoid", within=F))
add(matrices(1), clamp=lambda x: x.clamp(-1, 1), remainder=lambda x: x % 0.3, floor_divide=lambda x: x // 0.3)
add(matrices(1), threshold=nn.Threshold(0.1, 2.0), softshrink=F.softshrink)
add(matrices(1), to_int32=lambda x: x.int(), to_float16=lambda x: x.half(), tril=torch.tril)
add(matrices(2), **named("add", "div", "maximum", "fmax", "atan2", "hypot", "copysign", "logaddexp", "gt"))
add(matrices(3), **named("lerp", "addcmul"))
add(lambda n: [randn(256, 1024 * n), randn(256, 1)], compare_with_column=torch.lt)
add(lambda n: [randn(80_000 * n, 3), randn(3)], compare_with_short_row=torch.lt)
add(lambda n: [rand(256, 1024 * n) < 0.5 for _ in range(2)], logical_and=lambda a, b: a & b)
add(lambda n: [randint(1, 1000, (256, 1024 * n)) for _ in range(2)], add_int64=torch.add, mod_int64=torch.remainder)
add(integers(torch.int32), add_int32=torch.add, mul_int32=torch.mul, equal_int32=torch.eq)
add(integers(torch.uint8), add_uint8=torch.add, xor_uint8=torch.bitwise_xor, maximum_uint8=torch.maximum)
add(lambda n: integers(torch.uint8)(n)[:1], threshold_uint8=lambda x: x > 127, amax_uint8=lambda x: x.amax(1))
add(lambda n: integers(torch.int32)(n)[:1], amin_int32=lambda x: x.amin(1), sum_int32=lambda x: x.sum(1))
add(
    lambda n: [randn(256, 1024 * n), rand(256, 1024 * n) < 0.5],
    where=lambda x, mask: torch.where(mask, x, 0.0),
    masked_fill=lambda x, mask: x.masked_fill(mask, -1),
    masked_select=torch.masked_select,
    index_by_mask=lambda x, mask: x[mask],
)

# Reductions
add(
    matrices(1),
    sum=torch.sum,
    sum_rows=lambda x: x.sum(1),
    sum_columns=lambda x: x.sum(0),
    mean_columns=lambda x: x.mean(0),
    amax_rows=lambda x: x.amax(1),
    amax_columns=lambda x: x.amax(0),
    argmax_rows=lambda x: x.argmax(1),
    max_columns=lambda x: x.max(0),
    var_rows=lambda x: x.var(1),
    std_columns=lambda x: x.std(0),
    norm_rows=lambda x: x.norm(dim=1),
    logsumexp=lambda x: x.logsumexp(1),
    nansum=lambda x: x.nansum(1),
    count_nonzero=lambda x: x.count_nonzero(1),
)
add(lambda n: [randn(80_000 * n, 3)], sum_short_rows=lambda x: x.sum(1), sum_few_columns=lambda x: x.sum(0))
add(images, sum_middle=lambda x: x.sum(1), mean_per_channel=lambda x: x.mean((0, 2, 3)))
add(
    lambda n: [rand(256, 1024 * n) < 0.001],
    any=lambda x: x.any(1),
    all_columns=lambda x: x.all(0),
    nonzero=torch.nonzero,
)

# Scans
add(lambda n: [1 + randn(256, 1024 * n) / 100], prod=lambda x: x.prod(1), cumprod=lambda x: x.cumprod(1))
add(
    matrices(1),
    cumsum=lambda x: x.cumsum(1),
    cumsum_columns=lambda x: x.cumsum(0),
    cummax=lambda x: x.cummax(1),
    logcumsumexp=lambda x: x.logcumsumexp(1),
    diff=torch.diff,
)

# Sorting and searching
add(
    distinct,
    sort=torch.sort,
    topk=lambda x: x.topk(10),
    topk_many=lambda x: x.topk(x.shape[1] // 4),
    kthvalue=lambda x: x.kthvalue(100),
    median_rows=lambda x: x.median(1),
)
add(
    matrices(1),
    median=torch.median,
    sort_flat=lambda x: x.flatten().sort(stable=True),
    argsort_columns=lambda x: x.argsort(dim=0, stable=True),
    quantile=lambda x: x.quantile(0.9, 1),
    histc=lambda x: x.histc(64, -4, 4),
    histogram=lambda x: torch.histogram(x, 64, range=(-4.0, 4.0)),
)
add(lambda n: [randint(50, (256, 1024 * n))], mode=lambda x: x.mode().values)
add(
    lambda n: [ids(200_000 * n, 20_000 * n)],
    unique=torch.unique,
    unique_with_inverse=lambda x: x.unique(return_inverse=True, return_counts=True),
    unique_consecutive=lambda x: x.unique_consecutive(return_counts=True),
)
add(lambda n: [ids(100_000 * n, 50_000), ids(2_000 * n, 50_000)], isin=torch.isin)
add(lambda n: [ids(100_000 * n, 100), ids(4, 100)], isin_few=torch.isin)
add(lambda n: [randn(10_000 * n).sort().values, randn(100_000 * n)], searchsorted=torch.searchsorted)
add(lambda n: [randn(200_000 * n), torch.linspace(-3, 3, 32)], bucketize=torch.bucketize)

# Indexing
add(
    lambda n: [randn(256, 1024 * n), randint(1024 * n, (256, 1024 * n))],
    gather=lambda x, index: x.gather(1, index),
    scatter=lambda x, index: x.scatter(1, index, 1.0),
    scatter_add=lambda x, index: x.scatter_add(1, index, x),
    scatter_reduce_amax=lambda x, index: x.scatter_reduce(1, index, x, "amax"),
    scatter_reduce_mean=lambda x, index: x.scatter_reduce(1, index, x, "mean", include_self=False),
    take=torch.take,
)
add(
    lambda n: [randn(1000 * n, 64), ids(4000 * n, 1000 * n), randn(4000 * n, 64)],
    index_add=lambda x, index, rows: x.index_add(0, index, rows),
    index_reduce=lambda x, index, rows: x.index_reduce(0, index, rows, "amax", include_self=False),
    index_put_accumulate=lambda x, index, rows: x.index_put((index,), rows, accumulate=True),
    scatter_add_rows=lambda x, index, rows: x.scatter_add(0, over_rows(index, rows), rows),
    scatter_reduce_rows=lambda x, index, rows: x.scatter_reduce(0, over_rows(index, rows), rows, "amin"),
)
add(
    lambda n: [randn(256, 1024 * n), torch.randperm(1024 * n)],
    index_select_columns=lambda x, index: x.index_select(1, index),
    index_columns=lambda x, index: x[:, index],
    index_copy_columns=lambda x, index: x.index_copy(1, index, x),
)
add(
    lambda n: [randn(512, 512 * n), ids(100_000 * n, 512), ids(100_000 * n, 512 * n)],
    index_points=lambda x, rows, columns: x[rows, columns],
    index_put_points=lambda x, rows, columns: x.index_put((rows, columns), torch.tensor(1.0)),
)
add(
    lambda n: [randn(4000 * n, 64), torch.full((400 * n,), 10)],
    segment_reduce=lambda x, lengths: torch.segment_reduce(x, "max", lengths=lengths),
)
add(lambda n: [ids(200_000 * n, 1000)], bincount=torch.bincount)
add(lambda n: [ids(4000 * n, 10_000)], embedding=nn.Embedding(10_000, 64))
add(lambda n: [ids(2000 * n, 100)], one_hot=lambda x: F.one_hot(x, 100))
add(
    lambda n: [ids(8000 * n, 10_000), torch.arange(0, 8000 * n, 20)],
    **{f"embedding_bag_{mode}": nn.EmbeddingBag(10_000, 64, mode=mode) for mode in ["sum", "mean", "max"]},
)

# Moving elements
add(
    matrices(1),
    transpose=lambda x: x.T.contiguous(),
    flip=lambda x: x.flip(1),
    roll=lambda x: x.roll(5, 1),
    repeat=lambda x: x.repeat(2, 1),
    repeat_interleave=lambda x: x.repeat_interleave(2, 1),
    strided_slice=lambda x: x[:, ::2].contiguous(),
    unfold=lambda x: x.unfold(1, 16, 8).contiguous(),
)
add(matrices(2), cat=lambda a, b: torch.cat([a, b], 1), stack=lambda a, b: torch.stack([a, b], -1))
add(
    images,
    pad=lambda x: F.pad(x, (1, 1, 1, 1)),
    pad_reflect=lambda x: F.pad(x, (2, 2, 2, 2), "reflect"),
    pixel_shuffle=nn.PixelShuffle(2),
    im2col=nn.Unfold(2, stride=2),
)

# Layers
add(
    matrices(1),
    softmax=lambda x: x.softmax(1),
    softmax_columns=lambda x: x.softmax(0),
    log_softmax=lambda x: x.log_softmax(1),
    log_softmax_columns=lambda x: x.log_softmax(0),
    normalize=F.normalize,
)
add(matrices(2), cosine_similarity=F.cosine_similarity, mse_loss=F.mse_loss, smooth_l1_loss=F.smooth_l1_loss)
add(lambda n: [randn(256 * n, 1000), ids(256 * n, 1000)], cross_entropy=F.cross_entropy)
add(
    lambda n: [randn(256 * n, 1024)],
    layer_norm=nn.LayerNorm(1024),
    rms_norm=nn.RMSNorm(1024),
    linear=nn.Linear(1024, 256),
)
add(
    images,
    group_norm=nn.GroupNorm(8, 64),
    batch_norm=nn.BatchNorm2d(64),
    conv2d=nn.Conv2d(64, 16, 3, padding=1),
    max_pool2d=nn.MaxPool2d(3, 2, 1),
    max_pool2d_with_indices=nn.MaxPool2d(2, return_indices=True),
    avg_pool2d=nn.AvgPool2d(3, 2, 1),
    adaptive_avg_pool2d=nn.AdaptiveAvgPool2d(7),
    global_avg_pool2d=nn.AdaptiveAvgPool2d(1),
    prelu=nn.PReLU(64),
)
add(lambda n: [randn(n, 4, 128, 64) for _ in range(3)], attention=F.scaled_dot_product_attention)
add(
    lambda n: [randn(n, 16, 128, 128), rand(n, 128, 128, 2) * 2 - 1],
    grid_sample=lambda x, grid: F.grid_sample(x, grid, align_corners=False),
)

# Products and distances
add(lambda n: [randn(256 * n, 256), randn(256, 256)], matmul=torch.matmul)
add(lambda n: [rand(256 * 1024 * n), rand(256 * 1024 * n)], dot=torch.dot)
add(lambda n: [randn(512 * n, 64), randn(512, 64)], cdist=torch.cdist, cdist_l1=lambda a, b: torch.cdist(a, b, 1))
add(lambda n: [randn(512, 64 * n)], pdist=F.pdist)
add(lambda n: [randn(80_000 * n, 3) for _ in range(2)], cross=torch.linalg.cross)

# Linear algebra. Vectors are compared through products, since their signs are free.
add(
    lambda n: [randn(4 * n, 64, 64) / 32 + torch.eye(64)],
    **named("inv", "det", "qr", "svdvals", "pinv", "matrix_exp", within=torch.linalg),
    cholesky=lambda x: torch.linalg.cholesky(x + x.mT),
    eigh=lambda x: torch.linalg.eigh(x).eigenvectors.square().sum(-1),
    svd=nearest_rotation,
)

# Resizing and Fourier transforms
add(
    lambda n: [rand(n, 3, 300, 300)],
    resize_nearest=lambda x: F.interpolate(x, scale_factor=2),
    resize_bilinear=lambda x: F.interpolate(x, (224, 224), mode="bilinear"),
    resize_bicubic=lambda x: F.interpolate(x, (224, 224), mode="bicubic"),
    resize_antialiased=lambda x: F.interpolate(x, (224, 224), mode="bilinear", antialias=True),
)
add(matrices(1), rfft=lambda x: torch.view_as_real(torch.fft.rfft(x)))
add(lambda n: [randn(256 * n, 1009)], rfft_prime=lambda x: torch.view_as_real(torch.fft.rfft(x)))
