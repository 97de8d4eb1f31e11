"""MobileNetV2 as its paper's table gives it, with random weights."""

import torch
from torch import nn

# For each stage: expansion, channels, blocks and the first block's stride.
STAGES = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]


def layer(inputs, outputs, size, stride=1, groups=1):
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, momentum=1.0), nn.ReLU6())


class Block(nn.Module):
    def __init__(self, inputs, outputs, expansion, stride):
        super().__init__()
        wide = inputs * expansion
        expand = layer(inputs, wide, 1) if expansion > 1 else nn.Identity()
        self.body = nn.Sequential(expand, layer(wide, wide, 3, stride, wide), layer(wide, outputs, 1)[:2])
        self.is_residual = stride == 1 and inputs == outputs

    def forward(self, x):
        return x + self.body(x) if self.is_residual else self.body(x)


def mobilenet_v2(example):
    torch.manual_seed(0)
    blocks, width = [], 32
    for expansion, channels, count, stride in STAGES:
        for index in range(count):
            blocks.append(Block(width, channels, expansion, stride if index == 0 else 1))
            width = channels
    head = [layer(width, 1280, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(1280, 1000)]
    model = nn.Sequential(layer(3, 32, 3, 2), *blocks, *head)
    model(example)  # Gives the norms their statistics, without which the signal would fade.
    return model.eval()
