"""What the tests of the Python package share."""

import signal
import tempfile
import threading
import unittest
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

import ptec

ROOT = Path(__file__).parents[2]
DIGITS = ROOT / "examples/digits/model.pt2"
DIGITS_INPUT = np.load(ROOT / "examples/digits/call_0/input_0.npy")
DIGITS_EXPECTED = np.load(ROOT / "examples/digits/call_0/expected_0.npy")
NATIVE = ROOT / "build/native/bin/ptec"


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Difference(torch.nn.Module):
    def forward(self, a, b):
        return a - b


class Counter(torch.nn.Module):
    def __init__(self, step=1):
        super().__init__()
        self.step = step
        self.register_buffer("total", torch.zeros(3))

    def forward(self, x):
        result = x + self.total
        self.total.add_(self.step)
        return result


def exported(module, *inputs, **options):
    return torch.export.export(module.eval(), inputs, **options)


def loaded(module, *inputs):
    return ptec.load(ptec.convert(exported(module, *inputs)))


class Case(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="ptec tést 名 ")))

    def assert_same(self, actual, expected):
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5, strict=True)

    @contextmanager
    def pressing_ctrl_c(self):
        """From another thread, which can do so only if the call has released the GIL."""
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
        self.addCleanup(timer.cancel)
        with self.assertRaises(KeyboardInterrupt):
            timer.start()
            yield
