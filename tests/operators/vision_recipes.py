"""Recipes for torchvision's operators; see recipes.py."""

from __future__ import annotations

from dataclasses import replace
from math import inf, nan

import torch

from recipes import add, each
from tensors import Spec, chances, given, real, tied


def coordinates(*rows: list[float]) -> Spec:
    """Changes its dtype with the variant but takes no extreme values, on which torchvision would crash."""
    table = torch.tensor(rows, dtype=torch.float32)
    return replace(real(*table.shape), then=lambda drawn: table[: len(drawn)])


# The first overlaps the second by exactly a half, and the third by exactly a tenth in float32.
BOXES = coordinates([0, 0, 10, 1], [0, 0, 5, 1], [9, 0, 10, 1], [1, 0, 6, 1], [3, 3, 3, 3], [3, 3, 3, 3], [4, 1, 2, 0])
add("nms", *each("iou_threshold", 0.1, 0.5, -1.0), x=BOXES, y=given([7.0, 6, 5, 4, 3, 2, 1]))
add("nms", *each("y", real(7), tied(7), given([0, nan, inf, -0.0, -inf, nan, 0])), x=BOXES, iou_threshold=0.3)
add("nms", x=given([[0, 0, 2, 2], [0, 0, nan, 2], [0, 0, 2, inf], [0, 0, 2, 2]]), y=real(4), iou_threshold=0.0)

# Inside, across the edges, outside, a point, and with corners that round from a half.
REGIONS = coordinates([1, 1, 0.5, 6, 5], [0, -5, -3, 14, 9], [0, 20, 20, 24, 26], [1, 2, 2, 2, 2], [0, -1, 1, 5, 3])
REVERSED = coordinates([0, 7, 6, 1, 0.5])
BINS = {"spatial_scale": 0.5, "pooled_height": 2, "pooled_width": 3}
for name, images in (("roi", real(2, 2, 3, 4)), ("ps_roi", real(2, 6, 3, 4))):
    add(f"{name}_pool", *each("y", REGIONS, REVERSED), x=images, **BINS)
    for regions, aligned in ((REGIONS, False), (REGIONS, True), (REVERSED, False), (REVERSED, True)):
        add(f"{name}_align", *each("sampling_ratio", 2, -1), x=images, y=regions, aligned=aligned, **BINS)
add("roi_pool", x=given([[[[nan, -inf, 1, 1], [nan, -inf, nan, 1]]]]), y=given([[0, 0, 0, 6, 2.0]]), **BINS)

WINDOWS = {"stride_h": 2, "stride_w": 1, "pad_h": 1, "pad_w": 0, "dilation_h": 1, "dilation_w": 2}
DEFORMED = {"x": real(2, 4, 3, 4), "bias": real(2), **WINDOWS}
PLAIN = {"y": real(2, 4, 2, 2), "z": real(2, 8, 2, 2), "mask": real(2, 1), "offset_groups": 1, "use_mask": False}
GROUPED = {"y": real(2, 2, 2, 2), "z": real(2, 16, 2, 2), "mask": chances(2, 8, 2, 2), "groups": 2}
add("deform_conv2d", PLAIN, GROUPED | {"offset_groups": 2, "use_mask": True}, **DEFORMED)
