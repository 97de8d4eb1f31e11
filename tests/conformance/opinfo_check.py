"""Convert, run and judge exported OpInfo samples; see opinfo.py."""

from __future__ import annotations

import argparse
import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue

from answers import Failure, load_arrays
from exact_list import check_list
from opinfo_rules import Rule, judge
from runner import CASE_ERRORS, Refusal, Runner, one_line, parse_arguments


@dataclass
class Outcome:
    """What happened to one entry's samples."""

    name: str
    passed: int = 0
    refused: dict[str, Exception] = field(default_factory=dict)
    wrong: dict[str, Exception] = field(default_factory=dict)

    @property
    def verdict(self) -> str:
        if self.wrong:
            return "WRONG"
        if self.refused:
            return "refused"
        return "pass" if self.passed else "unexportable"


def check_sample(runner: Runner, case: Path, rule: Rule) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        program = runner.convert(case, Path(scratch))
        if rule["kind"] == "refusal":
            raise Failure("converted, although an input or output is sparse")
        call = case / "call_0"
        [outputs] = runner.run(program, [call], Path(scratch))
    judge(rule, load_arrays(call, "input"), outputs, load_arrays(call, "expected"))


def check_entry(runner: Runner, folder: Path) -> Outcome:
    outcome = Outcome(folder.name)
    if not (folder / "entry.json").is_file():
        outcome.wrong["entry.json"] = Failure("missing: no such entry, or its export did not finish")
        return outcome
    for sample, rule in json.loads((folder / "entry.json").read_text())["samples"].items():
        try:
            check_sample(runner, folder / sample, rule)
            outcome.passed += 1
        except Refusal as refusal:
            outcome.refused[sample] = refusal
        except CASE_ERRORS as failure:
            outcome.wrong[sample] = failure
    return outcome


def check_entries(args: argparse.Namespace, folders: list[Path]) -> Iterator[Outcome]:
    idle: SimpleQueue[Runner] = SimpleQueue()

    def check(folder: Path) -> Outcome:
        runner = idle.get()
        try:
            return check_entry(runner, folder)
        finally:
            idle.put(runner)

    with ExitStack() as stack:
        for _ in range(args.jobs):
            idle.put(stack.enter_context(closing(Runner(args))))
        yield from stack.enter_context(ThreadPoolExecutor(args.jobs)).map(check, folders)


def print_outcome(outcome: Outcome, verbose: bool) -> None:
    for sample, failure in outcome.wrong.items():
        print(f"WRONG    {outcome.name}/{sample}  {one_line(failure)}", flush=True)
    if verbose:
        for sample, refusal in outcome.refused.items():
            print(f"refused  {outcome.name}/{sample}  {one_line(refusal)}", flush=True)
        if not outcome.wrong and not outcome.refused:
            print(f"{outcome.verdict:8} {outcome.name}  {outcome.passed} samples", flush=True)


def print_refusal_causes(outcomes: list[Outcome]) -> None:
    entries = defaultdict(list)
    for outcome in outcomes:
        for cause in {str(refusal).partition("\n")[0] for refusal in outcome.refused.values()}:
            entries[cause].append(outcome.name)
    if entries:
        print("Refusal causes, by number of entries:")
    for cause, names in sorted(entries.items(), key=lambda item: (-len(item[1]), item[0])):
        print(f"{len(names):5}  {cause}  [{', '.join(names[:3])}{', ...' if names[3:] else ''}]")


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="opinfo.py check")
    parser.add_argument("cases", type=Path)
    parser.add_argument("names", nargs="*", help="default: every entry")
    parser.add_argument("--min-pass", type=float, default=0, metavar="SHARE", help="of exportable entries, 0 to 1")
    parser.add_argument("--expect", type=Path, metavar="FILE", help="the exact list of the entries that do not pass")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--verbose", action="store_true", help="list passes and refusals too")
    args = parse_arguments(parser, words, timeout=60)
    if not 0 <= args.min_pass <= 1:
        parser.error("--min-pass is a share between 0 and 1")

    outcomes = []
    for outcome in check_entries(args, [args.cases / name for name in args.names] or sorted(args.cases.glob("*/"))):
        print_outcome(outcome, args.verbose)
        outcomes.append(outcome)
    print_refusal_causes(outcomes)

    tally = Counter(outcome.verdict for outcome in outcomes)
    exportable = len(outcomes) - tally["unexportable"]
    share = tally["pass"] / max(exportable, 1)
    print(
        f"Of {exportable} exportable entries, {tally['pass']} pass ({share:.1%}), {tally['refused']} are refused "
        f"and {tally['WRONG']} are WRONG; {tally['unexportable']} more cannot be exported."
    )
    too_few = share < args.min_pass or not exportable
    if too_few:
        print(f"FAIL  below the required {args.min_pass:.1%}" if exportable else "FAIL  nothing to check")
    verdicts = {outcome.name: "" if outcome.verdict == "pass" else outcome.verdict for outcome in outcomes}
    failed = tally["WRONG"] + too_few + (check_list(args.expect, verdicts) if args.expect else 0)
    print(f"{tally['pass']} passed, {failed} failed")
    return 1 if failed else 0
