"""Export samples from PyTorch's OpInfo database as case folders; see opinfo.py."""

from __future__ import annotations

import gc
import io
import json
import logging
import random
import shutil
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.export import ExportedProgram
from torch.testing._internal import common_methods_invocations as database
from torch.testing._internal.opinfo.core import OpInfo, SampleInput
from torch.utils._pytree import keystr, tree_flatten, tree_flatten_with_path, tree_leaves, tree_unflatten

from answers import Failure
from opinfo_rules import RANDOM, RESIZING, SPECTRAL, TIE_BREAKING, UNINITIALISED, Rule, judge

# An entry that torch.export keeps rejecting is given up after this many tries per wanted sample.
TRIES_PER_SAMPLE = 3


class Unexportable(Exception):
    """PyTorch could not turn the sample into a faithful archive."""


class SampleCall(nn.Module):
    """Calls an operator with a sample's tensors as inputs and its other arguments fixed."""

    def __init__(self, operator: Callable[..., Any], sample: SampleInput) -> None:
        super().__init__()
        leaves, structure = tree_flatten(((sample.input, *sample.args), dict(sample.kwargs)))

        def call(inputs: Iterator[Tensor]) -> Any:
            filled = [next(inputs) if isinstance(leaf, Tensor) else leaf for leaf in leaves]
            args, kwargs = tree_unflatten(filled, structure)
            return operator(*args, **kwargs)

        def fresh_inputs() -> tuple[Tensor, ...]:
            return tuple(contiguous_copy(leaf) for leaf in leaves if isinstance(leaf, Tensor))

        # Closures, because export would take tensors held in attributes for the module's state.
        self.call, self.fresh_inputs = call, fresh_inputs

    def forward(self, *inputs: Tensor) -> tuple[Any, ...]:
        result = self.call(iter(inputs))
        outputs = tree_leaves(tuple(result) if isinstance(result, torch.Size) else result)
        return tuple(widen_for_numpy(output) for output in outputs if output is not None)


def contiguous_copy(tensor: Tensor) -> Tensor:
    """Lay the tensor out as a .npy file will, so that eager and ptec see the same strides."""
    if tensor.layout != torch.strided:
        return tensor.detach().clone()
    return tensor.detach().clone(memory_format=torch.contiguous_format)


def widen_for_numpy(output: Any) -> Any:
    """NumPy has neither bfloat16 nor complex32. The wider dtype holds each of their values exactly."""
    wider = {torch.bfloat16: torch.float32, torch.complex32: torch.complex64}.get(getattr(output, "dtype", None))
    return output.to(wider) if wider else output


def is_sparse(value: Any) -> bool:
    return isinstance(value, Tensor) and value.layout != torch.strided


def as_array(value: Any) -> np.ndarray:
    return value.detach().resolve_conj().resolve_neg().numpy().copy() if isinstance(value, Tensor) else np.array(value)


def traits(sample: SampleInput) -> set[str]:
    """What sets a sample apart: each option's value, and each tensor's rank, dtype and emptiness."""
    found = set()
    for path, leaf in tree_flatten_with_path((sample.input, sample.args, dict(sample.kwargs)))[0]:
        if isinstance(leaf, Tensor):
            facts = [f"rank {leaf.dim()}", str(leaf.dtype), f"size {min(leaf.numel(), 2)}"]
        else:
            facts = [leaf.__name__ if hasattr(leaf, "__name__") else repr(leaf)]
        found.update(f"{keystr(path)} {fact}" for fact in facts)
    return found


def most_varied_first(samples: list[SampleInput], chance: random.Random) -> Iterator[int]:
    """Yield the samples' positions, each time the one that adds the most unseen traits."""
    unseen = {i: traits(samples[i]) for i in chance.sample(range(len(samples)), len(samples))}
    while unseen:
        best = max(unseen, key=lambda i: len(unseen[i]))
        seen = unseen.pop(best)
        for remaining in unseen.values():
            remaining -= seen
        yield best


def tie_rule(program: ExportedProgram) -> Rule:
    node = next(node for node in program.graph.nodes if node.op == "call_function")
    schema = node.target._schema.arguments
    arguments = {argument.name: argument.default_value for argument in schema}
    arguments |= dict(zip(arguments, node.args, strict=False)) | dict(node.kwargs)
    if "dim" not in arguments or arguments.get("stable"):
        return {"kind": "values"}
    return {"kind": "ties", "dim": arguments["dim"], "ordered": arguments.get("sorted", True)}


def choose_rule(entry: OpInfo, program: ExportedProgram, drew_random_numbers: bool) -> Rule:
    if drew_random_numbers and entry.name not in RANDOM:
        raise Failure(f"{entry.full_name} draws random numbers, but opinfo_rules.RANDOM does not list it")
    if drew_random_numbers or entry.name in UNINITIALISED:
        return {"kind": "types"}
    if entry.name in RESIZING:
        return {"kind": "prefix"}
    if entry.name in SPECTRAL:
        return {"kind": "spectrum", "right_as_rows": entry.name == "linalg.svd"}
    return tie_rule(program) if entry.name in TIE_BREAKING else {"kind": "values"}


def attempt[T](step: str, action: Callable[[], T]) -> T:
    try:
        with redirect_stderr(io.StringIO()):  # A failing export prints its partial graph.
            return action()
    except Exception as error:  # PyTorch reports what it cannot do with every kind of exception.
        first_line = str(error).strip().partition("\n")[0][:200]
        raise Unexportable(f"{step}: {type(error).__name__}: {first_line}") from error


def export_sample(entry: OpInfo, sample: SampleInput, folder: Path) -> Rule:
    module = SampleCall(entry.op, sample)
    generator_state = torch.get_rng_state()
    outputs = attempt("eager", lambda: module(*module.fresh_inputs()))
    drew_random_numbers = not torch.equal(generator_state, torch.get_rng_state())
    if not outputs:
        raise Unexportable("eager: returns nothing to compare")
    program = attempt("export", lambda: torch.export.export(module, module.fresh_inputs()))
    (folder / "call_0").mkdir(parents=True)
    attempt("save", lambda: torch.export.save(program, folder / "model.pt2"))
    if any(map(is_sparse, (*module.fresh_inputs(), *outputs))):
        return {"kind": "refusal"}

    rule = choose_rule(entry, program, drew_random_numbers)
    inputs, expected = list(map(as_array, module.fresh_inputs())), list(map(as_array, outputs))
    # No converter can be right about a graph that export itself recorded wrongly.
    replayed = attempt("replay", lambda: program.module(check_guards=False)(*module.fresh_inputs()))
    attempt("replay", lambda: judge(rule, inputs, list(map(as_array, replayed)), expected))
    for stem, arrays in (("input", inputs), ("expected", expected)):
        for i, array in enumerate(arrays):
            np.save(folder / "call_0" / f"{stem}_{i}.npy", array)
    return rule


def export_entry(entry: OpInfo, folder: Path, dtype: torch.dtype, seed: int, wanted: int) -> str:
    torch.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (the sample generators use the global state)
    samples = list(entry.sample_inputs("cpu", dtype, set_seed=False))
    rules: dict[str, Rule] = {}
    unexportable: dict[str, str] = {}
    for i in most_varied_first(samples, random.Random(f"{seed} {entry.full_name}")):
        if len(rules) == wanted or len(unexportable) == TRIES_PER_SAMPLE * wanted:
            break
        try:
            rules[str(i)] = export_sample(entry, samples[i], folder / str(i))
        except Unexportable as reason:
            unexportable[str(i)] = str(reason)
            shutil.rmtree(folder / str(i), ignore_errors=True)
    (folder / "entry.json").write_text(json.dumps({"samples": rules, "unexportable": unexportable}, indent=1))
    summary = f"{len(rules)} of {len(samples)} samples"
    if unexportable:
        summary += f"; {len(unexportable)} not exportable ({next(iter(unexportable.values()))})"
    return summary


def export(out: Path, names: list[str], dtype_name: str, seed: int, count: int | None, samples: int) -> int:
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)  # Each failed export is recorded; PyTorch would also log pages about it.
    # This wrapper restores the generator's state, which would hide that a sample is random.
    database.wrapper_set_seed = lambda operator, *args, **kwargs: operator(*args, **kwargs)
    gc.freeze()  # Export collects garbage often, and the database is large.

    dtype = getattr(torch, dtype_name)
    entries = {entry.full_name: entry for entry in database.op_db if dtype in entry.supported_dtypes("cpu")}
    if unknown := [name for name in names if name not in entries]:
        sys.exit(f"no OpInfo entry with {dtype_name} is named {', '.join(unknown)}")
    names = names or list(entries)
    if count is not None:
        names = random.Random(seed).sample(names, min(count, len(names)))
    for name in names:  # Made first, so that `check` notices an export that did not finish.
        shutil.rmtree(out / name, ignore_errors=True)
        (out / name).mkdir(parents=True)
    failed = 0
    for name in names:
        try:
            print(f"{name}  {export_entry(entries[name], out / name, dtype, seed, samples)}", flush=True)
        except Failure as failure:
            failed += 1
            print(f"FAIL  {failure}", flush=True)
    return 1 if failed else 0
