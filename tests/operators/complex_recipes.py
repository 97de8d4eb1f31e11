"""Recipes for the operators on complex tensors; see recipes.py."""

from __future__ import annotations

from dataclasses import replace

import torch

from recipes import add, each
from tensors import Spec, positive, real


def pairs(*shape: int) -> Spec:
    return replace(real(*shape, 2), then=torch.view_as_complex)


add("complex::(complex|polar)", x=positive(2, 3), y=real(3))
add("complex::view_as_complex", x=real(3, 2))
add("complex::(view_as_real|real|imag|abs|angle|_?conj(_physical)?|exp)", x=pairs(2, 3))
MIXED = [{"x": pairs(2, 1), "y": pairs(3)}, {"x": pairs(2, 1), "y": real(3)}, {"x": real(2, 1), "y": pairs(3)}]
add("complex::(add|sub|mul|div)", *MIXED, alpha=2)
add("complex::(matmul|mm)", *each("y", pairs(3, 2), real(3, 2)), x=pairs(2, 3))
add("complex::bmm", x=pairs(2, 1, 3), y=pairs(2, 3, 2))
add("complex::constant_pad_nd", x=pairs(3), pad=[1, -1])

LENGTHS = [{}, {"n": 5, "s": [2, 5], "norm": "ortho"}, {"n": 2, "s": [4, 2], "norm": "forward"}]
add("complex::fft_(i?fft|irfft|hfft)[2n]?", *LENGTHS, x=pairs(3, 4))
add("complex::fft_(fft|rfft|ihfft)[2n]?", *LENGTHS, x=real(3, 4))
add("complex::_fft_c2c", *each("forward", True, False), x=pairs(2, 3), dim=[0, 1], normalization=1)
add("complex::_fft_r2c", *each("onesided", True, False), x=real(4, 3), dim=[0], normalization=0)
add("complex::_fft_c2r", *each("last_dim_size", 4, 5), x=pairs(2, 3), dim=[0, 1], normalization=2)
add("complex::stft", *each("x", real(2, 7), pairs(7)), n_fft=4, hop_length=2, window=real(4), return_complex=True)
CUTS = [{}, {"center": False, "normalized": True}, {"length": 11}]
add("complex::istft", *CUTS, x=pairs(3, 4), n_fft=4, hop_length=2, window=positive(4))
