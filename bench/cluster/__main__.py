"""Measures a burst of Jobs, or one gang that needs more nodes, on a fresh control plane."""

import argparse
import json
import os
from pathlib import Path

from bench.cluster import peer
from bench.cluster.bed import fresh_bed, progress
from bench.cluster.burst import run_burst
from bench.cluster.command import program_under_test
from bench.cluster.gang import METHODS, Gang, measure_gang
from bench.cluster.report import Figures, figures_of, table


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--jobs", type=int, default=2000, help="how many (default: 2000)")
    parser.add_argument(
        "--peer",
        type=peer.checked_folder,
        metavar="DIR",
        help=f"also measure Kueue, from a folder that holds {' and '.join(peer.FILES)}",
    )
    gang = parser.add_argument_group("a gang, in place of the burst")
    gang.add_argument("--gang", type=int, metavar="NODES", help="its size, such as 100")
    gang.add_argument("--present", type=int, help="nodes that are there before (default: 80%%)")
    gang.add_argument("--boot", type=int, default=30, help="seconds of a boot (default: 30)")
    gang.add_argument(
        "--method", action="append", choices=METHODS, help="may be repeated (default: all)"
    )
    parser.add_argument("-o", "--output", choices=["table", "json"], default="table")
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    if arguments.gang is not None:
        if arguments.present is None:
            arguments.present = arguments.gang * 4 // 5
        if not 0 <= arguments.present < arguments.gang <= 1000 or not 0 <= arguments.boot <= 600:
            parser.error("give --present below --gang, --gang up to 1000 and --boot up to 600")
        if arguments.peer:
            parser.error("--peer measures only the burst")
    return arguments


def measure(muster: Path, jobs: int, peer_folder: Path | None) -> dict[str, Figures]:
    progress(f"Sending {jobs} Jobs to muster")
    with fresh_bed(muster, with_muster=True) as bed:
        columns = {"muster": figures_of(run_burst(bed, bed.processes["muster"], jobs))}
    if peer_folder:
        progress(f"Sending {jobs} Jobs to Kueue")
        with fresh_bed(muster, with_muster=False) as bed, peer.running(bed, peer_folder) as kueue:
            columns["Kueue"] = figures_of(run_burst(bed, kueue, jobs))
    return columns


def run(muster: Path, arguments: argparse.Namespace) -> tuple[str, dict[str, Figures]]:
    """What was measured, and a column of figures for each contender."""
    if arguments.gang is None:
        return f"{arguments.jobs} Jobs", measure(muster, arguments.jobs, arguments.peer)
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


if __name__ == "__main__":
    main()
