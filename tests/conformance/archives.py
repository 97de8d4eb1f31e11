"""Save an exported program for committing: with no trace of the machine that made it."""

from __future__ import annotations

import re
import sysconfig
import zipfile
from pathlib import Path

import torch
from torch.export import ExportedProgram

REPOSITORY = Path(__file__).resolve().parents[2]
# Stack traces become relative to the first of these that holds the file.
ROOTS = [Path(sysconfig.get_path("purelib")), Path(sysconfig.get_path("stdlib")), REPOSITORY]


def relative_path(text: str) -> str:
    path = Path(text)
    if not path.is_absolute():
        return text
    for root in ROOTS:
        if path.resolve().is_relative_to(root.resolve()):
            return path.resolve().relative_to(root.resolve()).as_posix()
    return path.name


def save_with_relative_paths(program: ExportedProgram, path: Path) -> None:
    """Like torch.export.save, whose stack traces would hold absolute paths. Edits the program's traces."""
    for module in program.graph_module.modules():
        for node in module.graph.nodes if isinstance(module, torch.fx.GraphModule) else []:
            if trace := node.meta.get("stack_trace"):
                node.meta["stack_trace"] = re.sub(r'(?<=File ")[^"]+', lambda found: relative_path(found[0]), trace)
    torch.export.save(program, path)
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            for root in ROOTS:
                if f"{root}/".encode() in archive.read(name):
                    raise ValueError(f"{path}: {name} still mentions {root}")
