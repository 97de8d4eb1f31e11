"""Measure ptec beside its peers, on the same weights, inputs and thread counts, and print Markdown tables."""

from __future__ import annotations

import argparse
import sys

from answers import Failure
from contests import SUITES
from models import Model
from processes import say
from report import machine, table

MODELS = ["mobilenet_v2", "resnet18", "resnet50", "efficientnet_b0", "vit_b_16", "minilm", "gpt2", "whisper_encoder"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument(
        "--models",
        default="mobilenet_v2,resnet18,minilm",
        help=f"`all`, or some of {', '.join(MODELS)} (default: %(default)s)",
    )
    parser.add_argument("--only", choices=SUITES)
    parser.add_argument("--rounds", type=int, default=3, help="turns for each contestant (default: %(default)s)")
    parser.add_argument("--check-usage", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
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
    print(machine())
    print(f"Each time is the median of {args.rounds} interleaved rounds. A ratio above 1 means the first is faster.")
    models = [Model(name) for name in args.models]
    for suite in [args.only] if args.only else SUITES:
        for contest in SUITES[suite]():
            results = {}
            for model in models:
                say(f"{contest.title}: {model.name}")
                results[model.name] = contest.measure(model, args.rounds)
            print(f"\n{table(contest, results)}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
