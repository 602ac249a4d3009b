"""Measures queueing, or one gang that needs more nodes, on fresh control planes."""

import argparse
import json
import os
from pathlib import Path

from bench.cluster import peer
from bench.cluster.command import program_under_test
from bench.cluster.gang import METHODS, Gang, measure_gang
from bench.cluster.plot import plot
from bench.cluster.report import Figures, table
from bench.cluster.scenarios import NAMES, measure


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "--scenario",
        action="append",
        choices=NAMES,
        help="may be repeated (default: all, or with --jobs the burst)",
    )
    parser.add_argument("--jobs", type=int, help="how many (default: each scenario's own number)")
    parser.add_argument(
        "--peer",
        type=peer.checked_folder,
        metavar="DIR",
        help=f"also measure Kueue, from a folder that holds {' and '.join(peer.FILES)}",
    )
    parser.add_argument("--plot", type=Path, metavar="SVG", help="draw the ratios to the peer")
    gang = parser.add_argument_group("a gang, in place of the scenarios")
    gang.add_argument("--gang", type=int, metavar="NODES", help="its size, such as 100")
    gang.add_argument("--present", type=int, help="nodes that are there before (default: 80%%)")
    gang.add_argument("--boot", type=int, default=30, help="seconds of a boot (default: 30)")
    gang.add_argument(
        "--method", action="append", choices=METHODS, help="may be repeated (default: all)"
    )
    parser.add_argument("-o", "--output", choices=["table", "json"], default="table")
    arguments = parser.parse_args()
    if arguments.jobs is not None and arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    arguments.scenario = arguments.scenario or (["burst"] if arguments.jobs else NAMES)
    if arguments.plot and (not arguments.peer or set(arguments.scenario) == {"limit"}):
        parser.error("--plot needs --peer, and a scenario that the peer runs")
    if arguments.gang is not None:
        if arguments.present is None:
            arguments.present = arguments.gang * 4 // 5
        if not 0 <= arguments.present < arguments.gang <= 1000 or not 0 <= arguments.boot <= 600:
            parser.error("give --present below --gang, --gang up to 1000 and --boot up to 600")
        if arguments.peer:
            parser.error("--peer does not measure a gang")
    return arguments


def run(muster: Path, arguments: argparse.Namespace) -> tuple[str, dict[str, Figures]]:
    """What was measured, and a column of figures for each contender."""
    if arguments.gang is None:
        title = f"{arguments.jobs} Jobs" if arguments.jobs else "Full size"
        return title, measure(muster, arguments.scenario, arguments.jobs, arguments.peer)
    gang = Gang(arguments.gang, arguments.present, arguments.boot)
    title = f"{gang.nodes} nodes, {gang.present} present, {gang.boot_seconds} s to boot"
    return title, measure_gang(muster, gang, arguments.method or list(METHODS))


def main() -> None:
    arguments = parse_arguments()
    with program_under_test() as muster:
        title, columns = run(muster, arguments)
    if arguments.output == "json":
        print(json.dumps(columns, indent=2))
    else:
        print(f"{title}, {len(os.sched_getaffinity(0))} cores\n\n{table(columns)}")
    if arguments.plot:
        arguments.plot.write_text(plot(columns["muster"], columns["Kueue"]))


if __name__ == "__main__":
    main()
