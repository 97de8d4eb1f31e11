"""Export pretrained DETR, from a photograph's pixels to its boxes: export.py FOLDER PHOTOGRAPH

Also writes the pixels, the names of the classes, and what Hugging Face's own processing finds in the photograph.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torchvision.ops import box_convert
from transformers import AutoImageProcessor, AutoModelForObjectDetection

THRESHOLD = 0.9
LONGEST_SIDE = 2048


class Detector(nn.Module):
    """Takes uint8 pixels [height, width, 3], which it resizes to `size`. Gives scores, labels and boxes in pixels."""

    def __init__(self, model: Any, processor: Any, size: tuple[int, int]) -> None:
        super().__init__()
        self.model, self.size = model, size
        self.register_buffer("mean", 255 * torch.tensor(processor.image_mean).view(3, 1, 1))
        self.register_buffer("deviation", 255 * torch.tensor(processor.image_std).view(3, 1, 1))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        height, width, _ = pixels.shape
        image = nn.functional.interpolate(pixels.permute(2, 0, 1)[None], self.size, mode="bilinear", antialias=True)
        found = self.model((image - self.mean) / self.deviation)
        scores, labels = found.logits[0].softmax(-1)[:, :-1].max(-1)  # The last class is "nothing".
        boxes = box_convert(found.pred_boxes[0], "cxcywh", "xyxy") * torch.tensor([width, height, width, height])
        sure = scores > THRESHOLD
        return scores[sure], labels[sure], boxes[sure]


def main(folder: Path, photograph: Path) -> None:
    processor = AutoImageProcessor.from_pretrained("facebook/detr-resnet-50")
    model = AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval().requires_grad_(False)
    pixels = np.array(Image.open(photograph).convert("RGB"))
    inputs = processor(pixels, return_tensors="pt")
    [found] = processor.post_process_object_detection(model(**inputs), THRESHOLD, [pixels.shape[:2]])

    call = folder / "call_0"
    call.mkdir(parents=True, exist_ok=True)
    np.save(call / "input_0.npy", pixels)
    for i, name in enumerate(["scores", "labels", "boxes"]):
        np.save(call / f"expected_{i}.npy", found[name].numpy())
    (folder / "classes.txt").write_text("\n".join(name for _, name in sorted(model.config.id2label.items())))

    detector = Detector(model, processor, inputs["pixel_values"].shape[2:])
    sides = {dim: torch.export.Dim(name, min=2, max=LONGEST_SIDE) for dim, name in enumerate(["height", "width"])}
    program = torch.export.export(detector, (torch.from_numpy(pixels),), dynamic_shapes=(sides,))
    torch.export.save(program, folder / "model.pt2")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
