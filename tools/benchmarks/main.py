"""Measure ptec beside its peers, on the same weights, inputs and thread counts, and print Markdown tables."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator

from answers import Failure
from contests import SUITES
from models import Model
from processes import say
from report import Result, machine, table, write_page
from surveys import SURVEYS

MODELS = ["mobilenet_v2", "resnet18", "resnet50", "efficientnet_b0", "vit_b_16", "minilm", "gpt2", "whisper_encoder"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument(
        "--models",
        default="mobilenet_v2,resnet18,minilm",
        help=f"`all`, or some of {', '.join(MODELS)} (default: %(default)s)",
    )
    parser.add_argument(
        "--only", choices=[*SUITES, *SURVEYS], action="append", help="may be repeated (default: every suite)"
    )
    parser.add_argument("--rounds", type=int, default=3, help="turns for each contestant (default: %(default)s)")
    parser.add_argument("--quick", action="store_true", help="one round of all the models")
    parser.add_argument("--write", action="store_true", help="put the tables and a chart in docs/performance.md")
    parser.add_argument("--check-usage", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.quick:
        args.models, args.rounds = "all", 1
    args.models = MODELS if args.models == "all" else args.models.split(",")
    if unknown := [name for name in args.models if name not in MODELS]:
        parser.error(f"unknown model {unknown[0]!r}; choose from {', '.join(MODELS)}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    return args


def sections(suite: str, models: list[Model], rounds: int) -> Iterator[str]:
    if suite in SURVEYS:
        yield SURVEYS[suite](models, rounds)
        return
    for contest in SUITES[suite]():
        times = {}
        for model in contest.models() if contest.models else models:
            say(f"{contest.title}: {model.name}")
            times[model.name] = contest.measure(model, rounds)
        yield table(Result(contest, times, rounds))


def main() -> None:
    args = parse_arguments()
    if args.check_usage:
        return
    preamble = f"{machine()}\n\nA ratio above 1 means that the first is faster."
    print(preamble)
    models = [Model(name) for name in args.models]
    for suite in args.only or [*SUITES, *SURVEYS]:
        for section in sections(suite, models, args.rounds):
            print(f"\n{section}", flush=True)
            if args.write:  # After each table, so that an interrupted run keeps what it has.
                write_page(preamble, section)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
