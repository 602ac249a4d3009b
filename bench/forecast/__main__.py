"""Measures how true start estimates are, and how fast `muster explain` answers."""

import argparse
import json

from bench.cluster.command import program_under_test
from bench.cluster.report import table
from bench.forecast import accuracy, speed
from bench.forecast.policies import POLICIES


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench forecast", description=__doc__)
    parser.add_argument("--part", choices=["accuracy", "speed"], help="run only this one")
    parser.add_argument("--jobs", type=int, default=100, help="for accuracy (default: 100)")
    parser.add_argument(
        "--ties", action="store_true", help="for accuracy: let Jobs end in the same second"
    )
    parser.add_argument(
        "--policy", choices=POLICIES, action="append", help="may be repeated (default: all)"
    )
    parser.add_argument("--waiting", type=int, default=10000, help="for speed (default: 10000)")
    parser.add_argument("-o", "--output", choices=["table", "json"], default="table")
    arguments = parser.parse_args()
    if min(arguments.jobs, arguments.waiting) < 2:
        parser.error("--jobs and --waiting must be at least 2")
    policies = arguments.policy or POLICIES
    parts = {}
    with program_under_test() as muster:
        if arguments.part != "speed":
            parts["accuracy"] = {
                policy: accuracy.measure(muster, policy, arguments.jobs, ties=arguments.ties)
                for policy in policies
            }
        if arguments.part != "accuracy":
            parts["speed"] = {
                policy: speed.measure(muster, policy, arguments.waiting) for policy in policies
            }
    if arguments.output == "json":
        print(json.dumps(parts, indent=2))
    else:
        print("\n\n".join(map(table, parts.values())))


if __name__ == "__main__":
    main()
