"""Markdown for the measurements, and for the machine that gave them."""

from __future__ import annotations

import json
import os
import platform
import re
import statistics
from dataclasses import dataclass
from html import escape
from pathlib import Path

from contests import Contest
from processes import HERE, ROOT, execute, stock_python

PAGE = ROOT / "docs/performance.md"
START, END = "<!-- tools/bench --write -->", "<!-- end -->"
MEAN = "**Geometric mean**"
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
        f"{len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB.\n\n"
        f"Software: Node {execute(['node', '--version']).strip()}, "
        f"{execute(stock_python('-c', versions)).strip()}, onnxruntime-web {web}."
    )


@dataclass
class Result:
    contest: Contest
    times: dict[str, dict[str, float]]  # Each contestant's milliseconds, by model.
    rounds: int

    def mean(self, name: str) -> float:
        return statistics.geometric_mean(times[name] for times in self.times.values())


def table(result: Result) -> str:
    contest = result.contest

    def row(label: str, times: dict[str, float]) -> list[str]:
        speed_ups = [f"{times[peer] / times[ours]:.2f}x" for ours, peer in contest.ratios]
        return [label, *(f"{times[name]:,.1f}" for name in contest.contestants), *speed_ups]

    header = ["Model", *(f"{name} (ms)" for name in contest.contestants)]
    header += [f"{ours} vs {peer}" for ours, peer in contest.ratios]
    means = {name: result.mean(name) for name in contest.contestants}
    rows = [row(model, times) for model, times in result.times.items()]
    if len(rows) > 1:
        rows.append(row(MEAN, means))
    rounds = f"Medians of {result.rounds} interleaved rounds." if result.rounds > 1 else "One round."
    return section(contest.title, header, rows, rounds)


def section(title: str, header: list[str], rows: list[list[str]], remark: str) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in [header, ["---", *["---:"] * (len(header) - 1)], *rows]]
    return "\n".join([f"### {title}", "", remark, "", *lines])


def mean_ratios(text: str) -> list[tuple[str, float]]:
    title, *lines = text.removeprefix("### ").splitlines()
    rows = [line.strip("| ").split(" | ") for line in lines if line.startswith("|")]
    if rows[-1][0] != MEAN or title.startswith(("Conversion", "Compiling", "Quantized")):
        return []
    return [
        (f"{title}: {name}", float(cell[:-1])) for name, cell in zip(rows[0], rows[-1], strict=True) if " vs " in name
    ]


def chart(bars: list[tuple[str, float]]) -> str:
    """An SVG of ratios, with a line where the two are level."""
    left, pitch = 480, 24
    unit, height = 240 / max([1.0, *(ratio for _, ratio in bars)]), pitch * len(bars) + 16
    shapes = [f'<rect width="780" height="{height}" fill="white"/>']
    for i, (label, ratio) in enumerate(bars):
        top, width = 8 + i * pitch, ratio * unit
        shapes += [
            f'<text x="{left - 8}" y="{top + 15}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{left}" y="{top + 2}" width="{width:.0f}" height="18" fill="#3b6ea5"/>',
            f'<text x="{left + max(width, unit) + 6:.0f}" y="{top + 15}">{ratio:.2f}x</text>',
        ]
    shapes.append(f'<path d="M{left + unit:.0f} 4V{height - 4}" stroke="black" stroke-dasharray="3"/>')
    frame = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 {height}" font-family="sans-serif" font-size="12"'
    return "\n".join([f"<svg {frame}>", "<title>Speed-ups over the peers</title>", *shapes, "</svg>", ""])


def write_page(preamble: str, new: str) -> None:
    """Replace the section of the same title. The others stay if the same machine and software gave them."""
    before, _, rest = PAGE.read_text().partition(START)
    body, _, after = rest.partition(END)
    old = re.split(r"\n+(?=### )", body.strip())[1:] if preamble in body else []
    sections = {text.splitlines()[0]: text for text in [*old, new]}.values()
    picture = "![Geometric means of the speed-ups; the dashed line is 1x](performance.svg)"
    PAGE.write_text("\n\n".join([before + START, picture, preamble, *sections, END + after]))
    PAGE.with_suffix(".svg").write_text(chart([bar for text in sections for bar in mean_ratios(text)]))
