"""Makes a model with a dim that has no maximum, and a guard on it. Run with tests/conformance on PYTHONPATH."""

from pathlib import Path

import torch

from archives import save_with_relative_paths


class Branching(torch.nn.Module):
    def forward(self, x):
        return x * 2 if x.shape[0] % 4 != 0 else x * 3


program = torch.export.export(Branching(), (torch.ones(3, 2),), dynamic_shapes=({0: torch.export.Dim.AUTO},))
save_with_relative_paths(program, Path(__file__).with_name("model.pt2"))
