#!/usr/bin/env python3
"""Follow the advice in ptec's refusals, and check that it gives PyTorch's answers: advice.py [NAME...] [--cli CLI]"""

from __future__ import annotations

import argparse
import re
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn, rand, randn, tensor
from torch.export import Dim

from answers import Failure
from check import check_case
from features import dynamic, rows
from pitfalls import Inline, once
from runner import Refusal, Runner, one_line, parse_arguments
from sizes import attend_to_cache, durations
from zoo import Case, write_case

aten = torch.ops.aten
CASTS = ["Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short"]
AUTO = Dim.AUTO(max=8)


def call(function: Callable[..., Any], *inputs: Tensor) -> Case:
    return once(lambda m, *given: function(*given), *inputs)


# Operators that ptec lacks. run_decompositions() must be advised for exactly those that it helps.
MISSING: dict[str, Case] = {
    "vander": call(torch.vander, randn(3)),
    "add_out": call(lambda x: torch.add(x, 1, out=torch.empty(3)), randn(3)),
    "mm_out": call(lambda x: torch.mm(x, x, out=torch.empty(3, 3)), randn(3, 3)),
    "max_out": call(lambda x: torch.max(x, 0, out=(torch.empty(3), torch.empty(3, dtype=torch.int64)))[0], randn(3, 3)),
    "sort_out": call(lambda x: torch.sort(x, out=(torch.empty(3), torch.empty(3, dtype=torch.int64)))[0], randn(3)),
    "casts": call(lambda x: [getattr(aten, f"_cast_{name}")(x) for name in CASTS], 9 * rand(3)),
    "data": call(aten.data, randn(3)),
    "dim_arange": call(lambda x: torch._dim_arange(x, 0), randn(3)),
    "to_dense": call(Tensor.to_dense, randn(3)),
    "pad_enum": call(lambda x: aten._pad_enum(x, [1, 1], 0), randn(2, 3)),
    "thnn_conv2d": call(lambda x, w: aten.thnn_conv2d(x, w, [2, 2]), randn(1, 2, 4, 4), randn(3, 2, 2, 2)),
    "xlogy_of_number": call(lambda x: torch.special.xlogy(2, x), rand(3)),
    "xlogy_by_number": call(lambda x: torch.special.xlogy(x, 2), rand(3)),
    "xlog1py_of_number": call(lambda x: torch.special.xlog1py(2, x), rand(3)),
    "xlog1py_by_number": call(lambda x: torch.special.xlog1py(x, 2), rand(3)),
    "pad_sequence": call(lambda x, y: nn.utils.rnn.pad_sequence([x, y]), randn(2, 3), randn(4, 3)),
    "flatten_dense": call(lambda x, y: aten.flatten_dense_tensors([x, y]), randn(2, 3), randn(4)),
    "unflatten_dense": call(lambda x, y: aten.unflatten_dense_tensors(x, [y, y]), randn(8), randn(2, 2)),
    "attention_math": call(lambda x: aten._scaled_dot_product_attention_math(x, x, x), randn(1, 2, 3, 4)),
    "unsafe_split": call(lambda x: x.unsafe_split_with_sizes([1, 2]), randn(3)),
    "lazy_clone": call(torch._lazy_clone, randn(3)),
    "foreach_add": call(lambda x, y: torch._foreach_add([x, y], 1), randn(3), randn(2)),
    "hash_tensor": call(torch.hash_tensor, randn(3)),
    "eigvals": call(lambda x: torch.linalg.eigvals(x).abs(), randn(3, 3)),
    "dirichlet_grad": call(lambda x: torch._dirichlet_grad(x, x, x + 1), rand(3)),
}


@dataclass
class Advice:
    """`case` fails with `says`. Then it passes with `options`, which may use groups of `says`, or `rewritten` does."""

    case: Case
    says: str
    options: list[str] = field(default_factory=list)
    rewritten: Case | None = None


def counted_range(m: nn.Module, count: Tensor) -> Tensor:
    return torch.arange(count.item())


def checked_range(m: nn.Module, count: Tensor) -> Tensor:
    torch._check(count.item() <= 9)
    return counted_range(m, count)


def attend_causally(m: nn.Module, x: Tensor) -> Tensor:
    return nn.functional.scaled_dot_product_attention(x[None], x[None], x[None], is_causal=True)


def decoder() -> Case:
    calls = [(randn(1, new, 4), randn(1, past, 4)) for new, past in [(3, 5), (2, 0), (3, 1)]]
    return dynamic(attend_to_cache, calls, {1: AUTO}, {1: AUTO}, key=nn.Linear(4, 4), query=nn.Linear(4, 4))


def lowered(body: Callable[..., Any], *counts: int) -> Advice:
    """The second call is too small, and the first of `counts` is the smallest that must work."""
    case = dynamic(body, rows(4, *counts), {0: AUTO})
    case.beyond = rows(1, 0)
    return Advice(case, r"--min-dim (\S+:0)=", ["--min-dim", r"\1=0"])


MIN_DIM = r"--min-dim (\S+=\d)", ["--min-dim", r"\1"]
MAX_DIM = r"--max-dim (\S+)=N", ["--max-dim", r"\1=5003"]

ADVICE: dict[str, Advice] = {
    "unbounded_input": Advice(dynamic(lambda m, x: x + 1, rows(3), {0: Dim("n")}), *MAX_DIM),
    "unbounded_item": Advice(once(counted_range, tensor(5)), *MAX_DIM),
    "check_of_item": Advice(once(counted_range, tensor(5)), r"torch\._check", rewritten=once(checked_range, tensor(5))),
    "unbounded_scan": Advice(once(lambda m, n: counted_range(m, n).cumprod(0), tensor(5)), *MAX_DIM),
    "many_repeats": Advice(Case(Inline(lambda m, x, n: x.repeat_interleave(n, 1)), durations([5000, 2, 1])), *MAX_DIM),
    "many_bins": Advice(call(torch.bincount, tensor([70_000])), MAX_DIM[0], ["--max-dim", r"\1=70001"]),
    "one_row": Advice(dynamic(lambda m, x: x.softmax(0), rows(3, 1), {0: AUTO}), *MIN_DIM),
    "empty_cache": Advice(decoder(), *MIN_DIM),
    "empty_product": Advice(dynamic(lambda m, x: x.T @ x, rows(3, 0, 1), {0: Dim("n", max=8)}), *MIN_DIM),
    "empty_long_attention": Advice(dynamic(attend_causally, rows(3, 0, 1), {0: Dim("n", max=4096)}), *MIN_DIM),
    "lowered_squeeze": lowered(lambda m, x: x.squeeze(0).sum(0), 0),
    "lowered_first_row": lowered(lambda m, x: (x[:1] * x).sum(0) + x[:1].shape[0], 1),
    "lowered_tail": lowered(lambda m, x: x[1:].sum(0) + x[1:].shape[0], 1),
    "lowered_maximum_of_two": lowered(lambda m, x: x.new_ones(torch.sym_max(x.shape[0], 2)), 1),
    "lowered_minimum": lowered(lambda m, x: x.sum(0) + torch.sym_min(x.shape[0], 2), 1),
    "packed_sequence": Advice(
        call(lambda x, lengths: nn.utils.rnn.pack_padded_sequence(x, lengths).data, randn(3, 2, 4), tensor([3, 1])),
        "mask it by its lengths",
        rewritten=call(lambda x, lengths: x[torch.arange(3)[:, None] < lengths], randn(3, 2, 4), tensor([3, 1])),
    ),
    "strided_view": Advice(
        call(lambda x: x.T.as_strided([2], [1]), randn(3, 4)),
        r"\.clone\(memory_format=torch\.contiguous_format\)",
        rewritten=call(lambda x: x.T.clone(memory_format=torch.contiguous_format).as_strided([2], [1]), randn(3, 4)),
    ),
    "write_to_complex_input": Advice(
        call(lambda z: z.mul_(1j).real, randn(4, dtype=torch.complex64)),
        r"clone the tensor",
        rewritten=call(lambda z: z.clone().mul_(1j).real, randn(4, dtype=torch.complex64)),
    ),
}


def failure_of(runner: Runner, case: Path) -> Failure | None:
    try:
        check_case(runner, case, None)
    except Failure as failure:
        return failure
    return None


def check_missing(runner: Runner, case: Case, folder: Path) -> None:
    write_case(case, folder, also_decomposed=True)
    refusal = failure_of(runner, folder)
    if not isinstance(refusal, Refusal):
        raise refusal or Failure("it converts now, so take it out of this list and of advice.cpp")
    afterwards = failure_of(runner, Path(f"{folder}.decomposed"))
    is_advised = "run_decompositions()" in str(refusal)
    if is_advised and afterwards:
        raise Failure(f"run_decompositions() is advised, but then: {afterwards}")
    if not is_advised and not afterwards:
        raise Failure(f"run_decompositions() helps, but is not advised: {refusal}")


def check_advice(runner: Runner, advice: Advice, folder: Path) -> None:
    write_case(advice.case, folder)
    failure = failure_of(runner, folder)
    said = re.search(advice.says, str(failure))
    if not said:
        raise Failure(f"nothing advises {advice.says}: {failure}")
    if advice.rewritten:
        folder = folder / "rewritten"
        write_case(advice.rewritten, folder)
    options = [*runner.args.convert_options, *map(said.expand, advice.options)]
    check_case(Runner(argparse.Namespace(**vars(runner.args) | {"convert_options": options})), folder, None)


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="default: every case")
    parser.set_defaults(min_snr=None)
    args = parse_arguments(parser, words, timeout=600)
    warnings.simplefilter("ignore")
    names = args.names or [*MISSING, *ADVICE]
    failed = 0
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                if name in MISSING:
                    check_missing(Runner(args), MISSING[name], Path(scratch, name))
                else:
                    check_advice(Runner(args), ADVICE[name], Path(scratch, name))
                print(f"ok    {name}", flush=True)
            except Failure as failure:
                failed += 1
                print(f"FAIL  {name}  {one_line(failure)}", flush=True)
    print(f"{len(names) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    torch.manual_seed(0)
    sys.exit(main(sys.argv[1:]))
