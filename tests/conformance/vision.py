#!/usr/bin/env python3
"""Small models of what surrounds a vision backbone: resizing, regions and boxes. Same usage and output as zoo.py."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from math import inf, nan
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn, rand, randn
from torch.export import Dim
from torchvision import ops
from torchvision.transforms import v2

from pitfalls import Inline, once
from zoo import Case, Registry, main

FILTERS = [("bilinear", False), ("bicubic", False), ("bilinear", True), ("bicubic", True), ("lanczos", True)]


def boxes(count: int) -> Tensor:
    """Some reach beyond an image of 48 x 48."""
    corner = 50 * rand(count, 2) - 8
    return torch.cat([corner, corner + 30 * rand(count, 2)], 1)


def regions(count: int) -> Tensor:
    return torch.cat([torch.randint(2, (count, 1)), boxes(count)], 1)


def pixels(*shape: int) -> Tensor:
    return torch.randint(256, shape, dtype=torch.uint8)


def nms_of_any_count() -> Case:
    count = {0: Dim("count", max=200)}
    calls = [(boxes(n), rand(n).round(decimals=1)) for n in (50, 0, 1, 200)]
    calls.append((boxes(1).repeat(4, 1), torch.tensor([inf, nan, 1, nan])))
    return Case(Inline(lambda m, found, scores: ops.nms(found, scores, 0.3)), calls, {"inputs": (count, count)})


def detection_tail() -> Case:
    """A threshold and then NMS by class. The later calls leave one box and none, which the archive rules out."""

    def select(m: nn.Module, found: Tensor, logits: Tensor) -> tuple[Tensor, ...]:
        scores, labels = logits.sigmoid().max(1)
        sure = scores > 0.6
        found, scores, labels = found[sure], scores[sure], labels[sure]
        kept = ops.nms(found + 1000 * labels[:, None], scores, 0.5)[:20]
        return found[kept], scores[kept], labels[kept]

    logits = [randn(64, 3), 30 * torch.eye(64, 3).triu(2) - 20, randn(64, 3) - 20]
    return Case(Inline(select), [(boxes(64), each) for each in logits])


def best_two_boxes() -> Case:
    """The exporter takes the slice to have two elements, and writes that number into the graph."""

    def mean_score(m: nn.Module, found: Tensor, scores: Tensor) -> Tensor:
        kept = ops.nms(found, scores, 0.5)[:2]
        return scores[kept].sum() / kept.shape[0]

    return Case(Inline(mean_score), [(boxes(8), rand(8))], beyond=[(boxes(1).repeat(8, 1), rand(8))])


def any_regions(pool: Callable[[Tensor, Tensor], Any], channels: int = 3) -> Case:
    sides = {2: Dim("height", min=2, max=20), 3: Dim("width", min=2, max=20)}
    sizes = [(12, 11, 9), (5, 20, 0), (2, 3, 1), (20, 20, 30)]
    calls = [(randn(2, channels, height, width), regions(count)) for height, width, count in sizes]
    return Case(Inline(lambda m, x, r: pool(x, r)), calls, {"inputs": (sides, {0: Dim("count", max=30)})})


def alignments(x: Tensor, r: Tensor) -> list[Tensor]:
    return [ops.roi_align(x, r, (3, 2), 0.25, ratio, aligned) for ratio, aligned in product((2, -1), (False, True))]


def position_sensitive(x: Tensor, r: Tensor) -> list[Tensor]:
    return [ops.ps_roi_pool(x, r, 2, 0.25), *(ops.ps_roi_align(x, r, 2, 0.25, ratio) for ratio in (2, -1))]


def deformable_convolutions() -> Case:
    def convolve(m: nn.Module, x: Tensor) -> tuple[Tensor, Tensor]:
        offsets, mask = m.steer(x).split([24, 12], 1)
        return m.plain(x, 4 * m.shift(x)), m.grouped(x, 4 * offsets, mask.sigmoid())

    windows = {"kernel_size": (2, 3), "stride": (2, 1), "padding": (0, 2), "dilation": (1, 2)}
    layers = {
        "plain": ops.DeformConv2d(8, 5, 3, padding=1, bias=False),
        "shift": nn.Conv2d(8, 18, 3, padding=1),
        "grouped": ops.DeformConv2d(8, 12, groups=4, **windows),
        "steer": nn.Conv2d(8, 36, **windows),
    }
    sizes = {0: Dim("batch", min=1, max=3), 2: 2 * Dim("half_height", min=2, max=8), 3: Dim("width", min=2, max=16)}
    calls = [(randn(2, 8, 10, 7),), (randn(1, 8, 4, 16),)]
    return Case(Inline(convolve, **layers), calls, {"inputs": (sizes,)})


def wild_offsets() -> Case:
    """Only the windows that read the infinite pixel may see it."""
    x, offsets = randn(1, 2, 4, 4), 0.3 * randn(1, 2, 4, 4)
    x[0, 0, 0, 0] = inf
    offsets[0, 0, 1] = torch.tensor([inf, -inf, 1e30, -2])
    return once(lambda m, x, offsets: m.conv(x, offsets), x, offsets, conv=ops.DeformConv2d(2, 2, 1))


def resized(x: Tensor, **target: Any) -> list[Tensor]:
    return [F.interpolate(x, mode=mode, antialias=antialias, **target) for mode, antialias in FILTERS]


def byte_resizes(m: nn.Module, x: Tensor) -> list[Tensor]:
    targets = [{"size": (7, 50)}, {"size": (61, 31)}, {"size": (1, 2)}, {"scale_factor": (0.7, 1.02)}]
    aligned = [F.interpolate(x, (40, 9), mode=mode, align_corners=True, antialias=aa) for mode, aa in FILTERS[:4]]
    nearest = [F.interpolate(x, (40, 9), mode=mode) for mode in ("nearest", "nearest-exact")]
    return [y for target in targets for y in resized(x, **target)] + aligned + nearest


def frames_of_any_size() -> Case:
    """The last call keeps the height."""
    sides = {2: Dim("height", min=2, max=200), 3: Dim("width", min=2, max=200)}
    calls = [(pixels(1, 3, height, width),) for height, width in [(48, 64), (200, 3), (12, 199)]]
    return Case(Inline(lambda m, x: resized(x, size=(12, 17))), calls, {"inputs": (sides,)})


def thumbnails() -> Case:
    """Both the number of outputs and the number of taps vary."""

    def shrink(m: nn.Module, x: Tensor, like: Tensor) -> list[Tensor]:
        return [F.interpolate(y, like.shape, mode="bicubic", antialias=True) for y in (x, x.float())]

    sides = {0: Dim("height", min=2, max=64), 1: Dim("width", min=2, max=64)}
    calls = [(pixels(1, 2, 60, 45), torch.zeros(size)) for size in [(9, 20), (64, 2), (60, 45)]]
    return Case(Inline(shrink), calls, {"inputs": (None, sides)})


def boxes_in_pixels() -> Case:
    def scale(m: nn.Module, image: Tensor, found: Tensor) -> Tensor:
        height, width = image.shape
        return found * torch.tensor([width, height, width, height])

    sides = {0: Dim("height", min=2, max=64), 1: Dim("width", min=2, max=64)}
    return Case(Inline(scale), [(rand(size), rand(3, 4)) for size in [(5, 9), (64, 2)]], {"inputs": (sides, None)})


def camera_frame() -> Case:
    """torchvision's recommended preprocessing, which resizes while the image is still uint8."""
    steps = v2.Compose([v2.Resize(32), v2.CenterCrop(28), v2.ToDtype(torch.float32, scale=True)])
    return once(lambda m, x: steps(x.permute(2, 0, 1)), pixels(48, 64, 3))


VISION: Registry = {
    "nms_of_any_count": nms_of_any_count,
    "batched_nms": lambda: once(lambda m, *x: ops.batched_nms(*x, 0.2), boxes(50), rand(50), torch.randint(3, (50,))),
    "detection_tail": detection_tail,
    "best_two_boxes": best_two_boxes,
    "roi_align": lambda: any_regions(alignments),
    "roi_pool": lambda: any_regions(lambda x, r: ops.roi_pool(x, r, (7, 3), 0.25)),
    "position_sensitive_pools": lambda: any_regions(position_sensitive, channels=8),
    "deformable_convolutions": deformable_convolutions,
    "wild_offsets": wild_offsets,
    "byte_resizes": lambda: once(byte_resizes, pixels(2, 3, 23, 31)),
    "frames_of_any_size": frames_of_any_size,
    "thumbnails": thumbnails,
    "boxes_in_pixels": boxes_in_pixels,
    "camera_frame": camera_frame,
}

if __name__ == "__main__":
    main(VISION)
