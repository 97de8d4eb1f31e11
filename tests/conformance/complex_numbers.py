#!/usr/bin/env python3
"""Small models with complex tensors, Fourier transforms and windows. Same usage and output as zoo.py."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, fft, nn, randn
from torch.export import Dim

from pitfalls import Inline, once
from zoo import Case, Registry, main


def crandn(*shape: int, dtype: torch.dtype = torch.complex64) -> Tensor:
    return randn(*shape, dtype=dtype)


def varying(body: Callable[..., Any], inputs: list[Tensor], dims: dict[int, Any], **members: Any) -> Case:
    return Case(Inline(body, **members).eval(), [(x,) for x in inputs], {"inputs": (dims,)})


def literals(m: nn.Module, x: Tensor, counts: Tensor) -> list[Tensor]:
    z = x.cos() + 1j * x.sin()
    results = [z, torch.exp(-2j * x), (2 - 1j) / z, 1j - z, 1 - z, z**2, z ** (0.5 + 1j), 2**z, counts * 1j]
    results += [z[0, 0] * 2.5, x.double() * 1j, torch.full((2,), 1 + 2j) * z[:, 0], z.masked_fill(x > 0, 3j)]
    return [*results, torch.where(x > 0, z, 0), x * 1j == 0, z != 1j, torch.ones_like(z) + torch.tensor([1j, 2, 3])]


def movement(m: nn.Module, z: Tensor, rows: Tensor) -> list[Tensor]:
    results = [F.pad(z, (1, 2)), F.pad(z, (0, 1), value=2.0), F.pad(z, (2, 1), "reflect"), F.pad(z, (1, 1), "circular")]
    results += [torch.cat([z, z.real]), torch.stack(z.unbind(1)), z.roll(1, -1).flip(0), z.mH * 1, z.tril(), z[rows]]
    results += [z.repeat_interleave(2, 1), z.index_add(0, rows, z), z.diagonal(0, 1, 2), fft.fftshift(z)]
    return [*results, z[z.real > 0], z.to(torch.complex128), z.real.to(torch.complex64), z.bool(), z.unfold(2, 2, 1)]


def products(m: nn.Module, z: Tensor, w: Tensor) -> list[Tensor]:
    results = [z @ w, torch.einsum("ij,jk,lk->il", z, w, w), torch.einsum("ij->j", z), F.linear(z, w, w[0])]
    results += [torch.outer(z[0], w.real[0]), torch.vdot(z[0], z[0]), torch.linalg.vecdot(z, w[:3]), z.kron(w)]
    return [*results, torch.addmm(z, z, w, beta=2, alpha=3), m.convolution(z[None])]


def reductions(m: nn.Module, z: Tensor) -> list[Tensor]:
    results = [z.sum(0), z.mean(), z.cumsum(1), z.prod(1), z.cumprod(0), z.var(1), z.std(), z.diff(), z.trace()]
    return [*results, z.norm(), torch.linalg.norm(z, dim=1), F.normalize(z), z.any(), z.isfinite(), z.count_nonzero()]


def neural_operator(m: nn.Module, x: Tensor) -> Tensor:
    """The layer of a Fourier neural operator, which writes the low frequencies into a spectrum of zeros."""
    spectrum = fft.rfft2(x)
    mixed = torch.zeros(x.shape[0], 3, x.shape[2], x.shape[3] // 2 + 1, dtype=torch.complex64)
    mixed[:, :, :2, :3] = torch.einsum("bixy,ioxy->boxy", spectrum[:, :, :2, :3], m.weight)
    mixed[:, :, -2:, :3] += torch.einsum("bixy,ioxy->boxy", spectrum[:, :, -2:, :3], m.weight.conj())
    return fft.irfft2(mixed, s=x.shape[-2:])


def writes(m: nn.Module, x: Tensor) -> list[Tensor]:
    z = torch.complex(x, x.sin())
    row, copy = z[0], z.T.reshape(-1)
    z *= 1j
    z.imag[1] = 5
    z[:, 1] = 2 - 1j
    pairs = x[:, :2].clone()
    torch.view_as_complex(pairs).mul_(z[:, 0])
    m.state.mul_(0.5j).add_(row)
    return [z, row.exp(), copy, pairs, torch.view_as_real(z), m.state + 0]


def branches(m: nn.Module, z: Tensor) -> Tensor:
    w = z + 1
    w[0] = 1j
    return torch.cond(z.real.sum() > 0, lambda v: v * 1j, lambda v: v.exp(), (w,))


def lengths(m: nn.Module, x: Tensor) -> list[Tensor]:
    """With many factors, with a large prime factor, and prime."""
    z = torch.complex(x, x.flip(1))
    results = [fft.rfft(x, 4096), fft.irfft(z, 1500), fft.ifft(z, 2 * 521), fft.fft(x, 1009), fft.hfft(z, 1009)]
    return [*results, fft.ihfft(x.double(), 1000), fft.fft(z.T, 777, dim=0), fft.rfft(x, 1024)[:, ::512].angle().abs()]


def any_length(m: nn.Module, x: Tensor) -> list[Tensor]:
    spectrum = fft.rfft(x)
    blurred = fft.irfft(spectrum / (1 + spectrum.abs()), x.shape[1])
    return [spectrum, blurred, fft.ifft2(x, norm="ortho"), fft.rfft(x, 2 * x.shape[1]), fft.fft(x.double())]


def log_mel(m: nn.Module, x: Tensor) -> Tensor:
    power = torch.stft(x, 400, 160, window=torch.hann_window(400), return_complex=True)[..., :-1].abs() ** 2
    return (m.filters @ power).clamp(min=1e-10).log10()


def resynthesis(m: nn.Module, x: Tensor) -> list[Tensor]:
    window = torch.hamming_window(30)
    z = torch.stft(x, 32, 7, 30, window, return_complex=True)
    whole = torch.stft(x * 1j, 16, 4, window=window[:16])
    return [
        torch.istft(z.abs().sqrt() * torch.exp(1j * z.angle()), 32, 7, 30, window),
        torch.istft(whole, 16, 4, window=window[:16], return_complex=True),
    ]


def windows(m: nn.Module, x: Tensor) -> list[Tensor]:
    made = [torch.hamming_window(9, False, 0.5), torch.hamming_window(9, True, 0.5, 0.4), torch.bartlett_window(9)]
    made += [torch.kaiser_window(9), torch.kaiser_window(9, False, 5.0), torch.signal.windows.kaiser(9, beta=3.0)]
    made += [torch.signal.windows.gaussian(9), torch.signal.windows.nuttall(9), torch.blackman_window(9, False)]
    return [x * window for window in made]


MODELS: Registry = {
    "complex_literals": lambda: once(literals, randn(2, 3), torch.arange(3)),
    "complex_movement": lambda: once(movement, crandn(2, 3, 4), torch.tensor([1, 1])),
    "complex_products": lambda: once(
        products, crandn(3, 4), crandn(4, 4), convolution=nn.Conv1d(3, 2, 2, dtype=torch.complex64)
    ),
    "complex_reductions": lambda: once(reductions, crandn(3, 4)),
    "complex_writes": lambda: Case(Inline(writes, state=crandn(3)), [(randn(2, 3),) for _ in range(2)]),
    "complex_branches": lambda: Case(Inline(branches), [(crandn(2, 3) + shift,) for shift in (3, -3)]),
    "complex_ports": lambda: varying(
        lambda m, z: (z, z.sqrt(), z[0, 0], z.imag),
        [crandn(n, 3, dtype=torch.complex128) for n in (4, 1, 8)],
        {0: Dim("n", min=1, max=8)},
    ),
    "neural_operator": lambda: varying(
        neural_operator,
        [randn(n, 2, 6, 8) for n in (2, 3)],
        {0: Dim("n", min=2, max=4)},
        weight=nn.Parameter(crandn(2, 3, 2, 3)),
    ),
    "fourier_lengths": lambda: once(lengths, randn(5, 700)),
    "fourier_any_length": lambda: varying(any_length, [randn(5, n) for n in (24, 45, 97, 4)], {1: Dim.AUTO(max=100)}),
    "log_mel": lambda: varying(
        log_mel, [randn(1, n) for n in (1600, 2345)], {1: Dim.AUTO(min=800, max=4000)}, filters=torch.rand(8, 201)
    ),
    "resynthesis": lambda: once(resynthesis, randn(2, 100)),
    "windows": lambda: once(windows, randn(9)),
}

if __name__ == "__main__":
    main(MODELS)
