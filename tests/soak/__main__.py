"""Runs every feature at once under faults, and holds the history against muster's invariants."""

import argparse
import os
import signal
import sys
from pathlib import Path

from tests.soak.api import SoakError
from tests.soak.checker.verdict import judge
from tests.soak.faults import FAULTS
from tests.soak.recorder import read_history
from tests.soak.run import soak


def at_least(least):
    def count(text):
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"give a whole number, {least} or more")
        return int(text)

    return count


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="picks the jobs and the faults")
    parser.add_argument("--jobs", type=at_least(20), default=5000)
    parser.add_argument("--faults", type=at_least(0), default=220)
    parser.add_argument(
        "--without",
        action="append",
        default=[],
        choices=[each.name for each in FAULTS],
        metavar="FAULT",
        help="leave out one of: %(choices)s",
    )
    parser.add_argument(
        "--out", type=Path, default=Path("build/soak"), help="for the history and the logs"
    )
    parser.add_argument("--check", action="store_true", help="only judge the history in --out")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The Go programs of the sandbox then trade memory for less time in their garbage collectors.
    os.environ.setdefault("GOGC", "400")
    folder = arguments.out.absolute()
    try:
        if not arguments.check:
            soak(folder, arguments.seed, arguments.jobs, arguments.faults, arguments.without)
    except (SoakError, AssertionError, KeyboardInterrupt) as error:
        print(f"soak: {str(error) or 'interrupted'}", file=sys.stderr)
    try:
        verdict = judge(read_history(folder / "history.jsonl.gz"))
    except (OSError, ValueError, IndexError) as error:
        raise SystemExit(f"soak: cannot read the history: {error}") from None
    print(verdict.report())
    print(f"The history and the logs are in {folder}", file=sys.stderr)
    sys.exit(1 if verdict.violations else 0)


main()
