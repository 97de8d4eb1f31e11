#!/usr/bin/env python3
"""Train the example digit classifier, and write model.pt2 and call_0/ beside this script."""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import Tensor, nn

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "tests/conformance"))

from archives import save_with_relative_paths  # noqa: E402

EPOCHS, BATCH_SIZE = 30, 64


class Digits(nn.Module):
    """Maps 8x8 images with ink from 0 to 1 to the probability of each digit."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(1, 16, 3, padding=1, bias=False),
            nn.BatchNorm2d(16),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, padding=1, bias=False),
            nn.BatchNorm2d(32),
            nn.ReLU(),
            nn.MaxPool2d(2),
        )
        self.classify = nn.Linear(32 * 4 * 4, 10)

    def logits(self, image: Tensor) -> Tensor:
        return self.classify(self.features(image).flatten(1))

    def forward(self, image: Tensor) -> Tensor:
        return self.logits(image).softmax(-1)


def train(images: Tensor, labels: Tensor) -> Digits:
    model = Digits()
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH_SIZE):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model.logits(images[batch]), labels[batch]).backward()
            optimizer.step()
        schedule.step()
    model.eval()
    return model


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # The order of sums, and so the weights, would depend on the core count.
    digits = load_digits()
    images = (digits.images[:, None] / 16).astype(np.float32)
    parts = train_test_split(images, digits.target, test_size=0.2, stratify=digits.target, random_state=0)
    train_images, test_images, train_labels, test_labels = map(torch.from_numpy, parts)

    model = train(train_images, train_labels)
    example = test_images[:1].clone(memory_format=torch.contiguous_format)  # A view would save every image.
    with torch.no_grad():
        correct = int((model(test_images).argmax(-1) == test_labels).sum())
        answer = model(example)
    print(f"held-out accuracy: {correct} of {len(test_labels)} ({correct / len(test_labels):.1%})")
    print(f"call_0 is a {int(test_labels[0])}; the model says {int(answer.argmax())} ({float(answer.max()):.4f})")

    save_with_relative_paths(torch.export.export(model, (example,)), HERE / "model.pt2")
    (HERE / "call_0").mkdir(exist_ok=True)
    np.save(HERE / "call_0/input_0.npy", example.numpy())
    np.save(HERE / "call_0/expected_0.npy", answer.numpy())


if __name__ == "__main__":
    main()
