"""Markdown for the measurements, and for the machine that gave them."""

from __future__ import annotations

import json
import os
import platform
import re
import statistics
from pathlib import Path

from contests import Contest
from processes import HERE, execute, stock_python

PYTHON_PEERS = ["torch", "executorch", "onnxruntime"]


def machine() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    versions = (
        f"from importlib.metadata import version; print(*(p + ' ' + version(p) for p in {PYTHON_PEERS}), sep=', ')"
    )
    web = json.loads((HERE / "node_modules/onnxruntime-web/package.json").read_text())["version"]
    return (
        f"Hardware: {processor[1] if processor else 'unnamed processor'} ({platform.machine()}), "
        f"{len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB; load average {os.getloadavg()[0]:.1f} at the start.\n"
        f"Software: Node {execute(['node', '--version']).strip()}, "
        f"{execute(stock_python('-c', versions)).strip()}, onnxruntime-web {web}."
    )


def table(contest: Contest, results: dict[str, dict[str, float]]) -> str:
    """`results` holds each contestant's milliseconds, by model."""

    def row(label: str, times: dict[str, float]) -> list[str]:
        speed_ups = [f"{times[peer] / times[ours]:.2f}x" for ours, peer in contest.ratios]
        return [label, *(f"{times[name]:,.1f}" for name in contest.contestants), *speed_ups]

    header = ["Model", *(f"{name} (ms)" for name in contest.contestants)]
    header += [f"{ours} vs {peer}" for ours, peer in contest.ratios]
    means = {name: statistics.geometric_mean(times[name] for times in results.values()) for name in contest.contestants}
    rows = [header, ["---", *["---:"] * (len(header) - 1)]]
    rows += [*(row(model, times) for model, times in results.items()), row("**Geometric mean**", means)]
    return "\n".join([f"### {contest.title}", "", *(f"| {' | '.join(cells)} |" for cells in rows)])
