"""Measure ptec beside its peers, on the same weights, inputs and thread counts, and print Markdown tables."""

from __future__ import annotations

import argparse
import sys

from answers import Failure
from contests import SUITES
from models import Model
from processes import say
from report import Result, machine, table, write_page

MODELS = ["mobilenet_v2", "resnet18", "resnet50", "efficientnet_b0", "vit_b_16", "minilm", "gpt2", "whisper_encoder"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument(
        "--models",
        default="mobilenet_v2,resnet18,minilm",
        help=f"`all`, or some of {', '.join(MODELS)} (default: %(default)s)",
    )
    parser.add_argument("--only", choices=SUITES, action="append", help="may be repeated (default: every suite)")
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


def main() -> None:
    args = parse_arguments()
    if args.check_usage:
        return
    rounds = f"the median of {args.rounds} interleaved rounds" if args.rounds > 1 else "from one round"
    preamble = f"{machine()}\n\nEach time is {rounds}. A ratio above 1 means that the first is faster."
    print(preamble)
    models = [Model(name) for name in args.models]
    results = []
    for suite in args.only or SUITES:
        for contest in SUITES[suite]():
            results.append(Result(contest, {}))
            for model in models:
                say(f"{contest.title}: {model.name}")
                results[-1].times[model.name] = contest.measure(model, args.rounds)
            print(f"\n{table(results[-1])}", flush=True)
            if args.write:  # After each table, so that an interrupted run keeps what it has.
                write_page(preamble, results)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
