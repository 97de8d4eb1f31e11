"""Recipes for the operators on complex tensors; see recipes.py."""

from __future__ import annotations

from dataclasses import replace

import torch

from recipes import add, each
from tensors import Spec, given, positive, real


def pairs(*shape: int) -> Spec:
    return replace(real(*shape, 2), then=torch.view_as_complex)


add("complex::(complex|polar)", x=positive(2, 3), y=real(3))
add("complex::chalf", *each("x", real(3), pairs(3)))
add("view_as_complex_copy", x=real(3, 2))
add("view_as_real_copy|complex::(abs|angle|conj_physical)", x=pairs(2, 3))
MIXED = [{"x": pairs(2, 1), "y": pairs(3)}, {"x": pairs(2, 1), "y": real(3)}, {"x": real(2, 1), "y": pairs(3)}]
add("complex::(add|r?sub|mul|div|pow)", *MIXED, alpha=2)
add("complex::div", x=given([1 + 1j, -2j, 0j]), y=given([0j]))
add("complex::pow", *each("y", 0, 1, 2, 5, -3, 0.5, 1.5), x=pairs(3))
add("complex::pow", x=given([0j, 0j, 2j]), y=given([0j, 2 + 0j, 0j]))
add("complex::addcdiv", x=pairs(2, 1), y=pairs(3), z=pairs(2, 3), value=2)
add("complex::(prod|cumprod)", x=pairs(2, 3), dtype=None)
add("complex::(sgn|isreal)", x=given([0j, 2 + 0j, -3j, 1 - 1j]))
add("complex::isclose", {}, {"rtol": 0.5, "atol": 0.25}, x=given([1 + 1j, 2j, 5 + 0j]), y=given([1 + 1j, 1.5j, 5j]))

FUNCTIONS = "complex::(a?(sin|cos|tan)h?|exp|exp2|expm1|log|log2|log10|log1p|r?sqrt|reciprocal|sigmoid|sinc|square)"
add(FUNCTIONS, x=pairs(2, 4))
add("complex::(expm1|log1p|a?(sin|tan)h?)", x=given([1e-6 + 2e-6j, -3e-6 + 1e-6j]))
add("complex::(sqrt|sinc|tanh|sigmoid)", x=given([0j]))
add("complex::(tanh|sigmoid)", x=given([80 + 1j, -80 + 2j]))
# Both sides of the branch cuts.
ON_AXES = [complex(-2, 0.0), complex(-2, -0.0), complex(3, 0.0), complex(3, -0.0), complex(0.0, 2), complex(-0.0, -2)]
add("complex::(sqrt|log|log1p|a(sin|cos|tan)h?)", x=given(ON_AXES))

LENGTHS = [{}, {"n": 5, "s": [2, 5], "norm": "ortho"}, {"n": 2, "s": [4, 2], "norm": "forward"}]
add("complex::fft_(i?fft|irfft|hfft)[2n]?", *LENGTHS, x=pairs(3, 4))
add("complex::fft_(fft|rfft|ihfft)[2n]?", *LENGTHS, x=real(3, 4))
add("complex::_fft_c2c", *each("forward", True, False), x=pairs(2, 3), dim=[0, 1], normalization=1)
add("complex::_fft_r2c", *each("onesided", True, False), x=real(4, 3), dim=[0], normalization=0)
add("complex::_fft_c2r", *each("last_dim_size", 4, 5), x=pairs(2, 3), dim=[0, 1], normalization=2)
add("complex::stft", *each("x", real(2, 7), pairs(7)), n_fft=4, hop_length=2, window=real(4), return_complex=True)
add("complex::stft", x=real(9), n_fft=6, hop_length=4, win_length=4, return_complex=True, align_to_window=True)
CUTS = [{}, {"center": False, "normalized": True}, {"length": 11}, {"hop_length": 3}]
CUTS += [{"x": pairs(4, 3), "return_complex": True}]
add("complex::istft", *CUTS, x=pairs(3, 4), n_fft=4, hop_length=2, window=positive(4))
