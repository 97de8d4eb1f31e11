"""Measure ptec beside its peers, on the same weights, inputs and thread counts, and print Markdown tables."""

from __future__ import annotations

import argparse
import re
import shlex
import sys
from collections.abc import Iterator

from answers import Failure
from contests import SUITES, Contest, conversion_contest, native_contest, node_contest, quantized_contests
from models import HEADLINE_MODELS, MODELS, Model
from processes import say
from report import Measurement, Result, machine, markdown, write_page, write_readme
from surveys import SURVEYS, operators, size

DEFAULT_MODELS = ["mobilenet_v2", "resnet18", "minilm"]
ALL_SUITES = [*SUITES, *SURVEYS, "operators"]


def parse_arguments() -> argparse.Namespace:
    # tools/bench looks for --headline too, so it has to be spelled out.
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__, allow_abbrev=False)
    parser.add_argument("--models", help=f"`all`, or some of {', '.join(MODELS)} (default: {','.join(DEFAULT_MODELS)})")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--only", choices=ALL_SUITES, action="append", help="may be repeated (default: every suite)")
    what.add_argument(
        "--headline", action="store_true", help=f"the tables that the docs show, on {','.join(HEADLINE_MODELS)}"
    )
    parser.add_argument(
        "--filter", metavar="REGEX", default="", help="the suite `operators` takes only those that match"
    )
    parser.add_argument("--rounds", type=int, default=3, help="turns for each contestant (default: %(default)s)")
    parser.add_argument("--quick", action="store_true", help="one round of all the models")
    parser.add_argument("--write", action="store_true", help="replace the tables and chart of docs/performance.md")
    parser.add_argument("--check-usage", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.quick:
        args.models, args.rounds = "all", 1
    if args.models is None:
        args.models = HEADLINE_MODELS if args.headline else DEFAULT_MODELS
    else:
        args.models = MODELS if args.models == "all" else args.models.split(",")
    if unknown := [name for name in args.models if name not in MODELS]:
        parser.error(f"unknown model {unknown[0]!r}; choose from {', '.join(MODELS)}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    try:
        re.compile(args.filter)
    except re.error as error:
        parser.error(f"--filter is not a regular expression: {error}")
    return args


def hold(contest: Contest, models: list[Model], rounds: int) -> Result:
    times = {}
    for model in contest.models() if contest.models else models:
        say(f"{contest.title}: {model.name}")
        times[model.name] = contest.measure(model, rounds)
    return Result(contest, times, rounds)


def run_suites(args: argparse.Namespace) -> Iterator[Measurement]:
    for suite in args.only or ALL_SUITES:
        if suite == "operators":
            yield operators(args.filter)
            continue
        models = [Model(name) for name in args.models]
        if suite in SURVEYS:
            yield SURVEYS[suite](models, args.rounds)
        else:
            yield from (hold(contest, models, args.rounds) for contest in SUITES[suite]())


def run_headline(models: list[Model], rounds: int) -> Iterator[Measurement]:
    """What users choose by. Conversion gets one round, which keeps the whole run short."""
    yield hold(native_contest(threads=1), models, rounds)
    yield hold(node_contest(threads=1), models, rounds)
    yield hold(conversion_contest(), models, rounds=1)
    yield size(models, rounds)
    for contest in quantized_contests():
        yield hold(contest, models, rounds)


def main() -> None:
    args = parse_arguments()
    if args.check_usage:
        return
    command = shlex.join(["tools/bench", *sys.argv[1:]])
    origin = f"These tables come from one run of `{command}`. A ratio above 1 means that the first is faster."
    preamble = f"{machine()}\n\n{origin}"
    print(preamble)
    run = run_headline([Model(name) for name in args.models], args.rounds) if args.headline else run_suites(args)

    measurements = []
    for measurement in run:
        print(f"\n{markdown(measurement)}", flush=True)
        measurements.append(measurement)
        if args.write:  # After each table, so that an interrupted run keeps what it has.
            write_page(preamble, measurements)
    if args.write and args.headline:
        write_readme(args.models, measurements)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
