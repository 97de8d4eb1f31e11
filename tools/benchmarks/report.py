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
from processes import HERE, ROOT, execute, processor_has, stock_python

PAGE = ROOT / "docs/performance.md"
README = ROOT / "README.md"
START, END = "<!-- tools/bench --write -->", "<!-- end -->"
MEAN = "**Geometric mean**"
PYTHON_PEERS = ["torch", "executorch", "onnxruntime", "openvino"]


def processor() -> str:
    facts = dict(re.findall(r"(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text()))
    # A virtual machine's name for its processor may leave out the generation.
    parts = [platform.machine(), *(f"{key} {facts[key]}" for key in ["cpu family", "model"] if key in facts)]
    parts += [flag for flag in ["avx2", "avx_vnni", "avx512f", "avx512_vnni"] if processor_has(flag)]
    return f"{facts.get('model name', 'an unnamed processor')} ({', '.join(parts)})"


def machine() -> str:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    versions = (
        f"from importlib.metadata import version; print(*(p + ' ' + version(p) for p in {PYTHON_PEERS}), sep=', ')"
    )
    web = json.loads((HERE / "node_modules/onnxruntime-web/package.json").read_text())["version"]
    return (
        f"Hardware: {processor()}, {len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB.\n\n"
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

    def speed_up(self, ours: str, peer: str) -> float:
        return self.mean(peer) / self.mean(ours)


# A contest's result, or the Markdown of a survey.
type Measurement = Result | str


@dataclass
class SpeedUp:
    task: str
    ours: str
    peer: str
    ratio: float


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


def markdown(measurement: Measurement) -> str:
    return table(measurement) if isinstance(measurement, Result) else measurement


def against_peers(measurements: list[Measurement]) -> list[SpeedUp]:
    """The mean of each comparison with another product, which leaves out quantized programs against our own."""
    return [
        SpeedUp(result.contest.title, ours, peer, result.speed_up(ours, peer))
        for result in measurements
        if isinstance(result, Result)
        for ours, peer in result.contest.ratios
        if peer != "fp32"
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


def splice(page: Path, paragraphs: list[str]) -> None:
    before, _, rest = page.read_text().partition(START)
    page.write_text("\n\n".join([before + START, *paragraphs, END + rest.partition(END)[2]]))


def write_page(preamble: str, measurements: list[Measurement]) -> None:
    """Replace every table between the markers, so that the page never mixes two runs."""
    # Conversion is faster by hundreds of times, which would flatten the other bars.
    charted = [each for each in against_peers(measurements) if not each.task.startswith(("Conversion", "Compiling"))]
    bars = [(f"{each.task}: {each.ours} vs {each.peer}", each.ratio) for each in charted]
    PAGE.with_suffix(".svg").write_text(chart(bars))
    picture = "![Geometric means of the speed-ups; the dashed line is 1x](performance.svg)"
    splice(PAGE, [picture, preamble, *map(markdown, measurements)])


def write_readme(models: list[str], measurements: list[Measurement]) -> None:
    rows = [
        f"| {each.task} | {each.ours} | {each.peer} | {each.ratio:.{0 if each.ratio >= 10 else 2}f}x |"
        for each in against_peers(measurements)
    ]
    remark = f"Geometric means over {', '.join(models)}; measured on {processor()}."
    splice(README, ["\n".join(["| Task | With | Beside | Speed-up |", "|---|---|---|---:|", *rows]), remark])
