#!/usr/bin/env python3
"""torchvision's detectors with random weights, from an image to its final boxes. Same usage and output as zoo.py."""

from __future__ import annotations

from itertools import islice
from typing import Any
from unittest import mock

from torch import Tensor, nn, rand
from torchvision import models, ops

from pitfalls import Inline
from zoo import Case, Registry, enliven, main


def nms_by_class(boxes: Tensor, scores: Tensor, labels: Tensor, threshold: float) -> Tensor:
    """`batched_nms` without its branches on the number of boxes, which torch.export refuses."""
    return ops.nms(boxes + 1000 * labels.to(boxes)[:, None], scores, threshold)


def length(x: Any) -> int:
    """`len` of a tensor would fix its size."""
    return x.shape[0] if isinstance(x, Tensor) else len(x)


def detect(m: nn.Module, image: Tensor) -> list[dict[str, Tensor]]:
    with mock.patch.object(ops.boxes, "batched_nms", nms_by_class), mock.patch.object(ops.poolers, "len", length):
        return m.detector([image])


def has_clear_ranking(model: nn.Module, image: Tensor) -> bool:
    """Whether there are several boxes, whose order no rounding error can change."""
    scores = model([image])[0]["scores"]
    return len(scores) > 1 and bool((scores[:-1] / scores[1:]).min() > 1.0002)


def detector(name: str, **options: Any) -> Case:
    model = models.get_model(name, weights_backbone=None, **options).requires_grad_(False)
    # The initial weights give every box nearly the same score, so that rounding would decide their order.
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    enliven(model, list(rand(2, 3, 240, 320)))
    images = (rand(3, 240, 320) for _ in range(20))
    first, second = islice((image for image in images if has_clear_ranking(model, image)), 2)
    return Case(Inline(detect, detector=model), [(first,), (second,)])


DETECTORS: Registry = {
    "ssdlite": lambda: detector("ssdlite320_mobilenet_v3_large", topk_candidates=20, detections_per_img=10),
    "faster_rcnn": lambda: detector("fasterrcnn_mobilenet_v3_large_320_fpn", num_classes=8, box_detections_per_img=10),
}

if __name__ == "__main__":
    main(DETECTORS)
