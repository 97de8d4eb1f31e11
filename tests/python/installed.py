"""installed.py CASE: checks an installed package on a folder from zoo.py and, with torch, on a live model."""

import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import ptec

case = Path(sys.argv[1])
assert Path(ptec.__file__).is_relative_to(sys.prefix), ptec.__file__
image, expected = (np.load(case / f"call_0/{name}_0.npy") for name in ("input", "expected"))


def check(program, expected):
    (output,) = ptec.load(program).run([image])
    assert np.abs(output - expected).max() <= 1e-4 * np.abs(expected).max()


with tempfile.TemporaryDirectory() as folder:
    ptec.convert(case / "model.pt2", path := Path(folder) / "model.pte")
    assert ptec.verify(case / "model.pt2", path).passed
    check(path, expected)
assert "torch" not in sys.modules
print(f"ok    {case.name} from its archive, on Python {sys.version.split()[0]}")

if find_spec("torch"):
    import torch

    # Not every environment has torchvision.
    from mobilenet import mobilenet_v2

    model = mobilenet_v2(torch.from_numpy(image))
    exported = torch.export.export(model, (torch.from_numpy(image),))
    program = ptec.convert(exported)
    assert ptec.verify(exported, program, eager=model).passed
    check(program, model(torch.from_numpy(image)).detach().numpy())
    print(f"ok    a live ExportedProgram of torch {torch.__version__}")
