"""Sends a burst of Jobs to muster on a fresh etcd and kube-apiserver, and reports the cost."""

import argparse
import json
import os
import signal
import sys
from pathlib import Path

from bench.cluster import peer
from bench.cluster.api import BenchError
from bench.cluster.bed import fresh_bed, progress
from bench.cluster.burst import run_burst
from bench.cluster.report import Figures, figures_of, table


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--jobs", type=int, default=2000, help="how many (default: 2000)")
    parser.add_argument(
        "--peer",
        type=Path,
        metavar="DIR",
        help=f"also measure Kueue, from a folder that holds {' and '.join(peer.FILES)}",
    )
    parser.add_argument("-o", "--output", choices=["table", "json"], default="table")
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    for name in peer.FILES if arguments.peer else ():
        if not (arguments.peer / name).is_file():
            parser.error(f"{arguments.peer} has no file {name}; see docs/development.md")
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


def main() -> int:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        columns = measure(Path(os.environ["MUSTER_BIN"]), arguments.jobs, arguments.peer)
    except (BenchError, OSError, KeyboardInterrupt) as error:
        progress(f"bench: {str(error) or 'interrupted'}")
        return 1
    if arguments.output == "json":
        print(json.dumps(columns, indent=2))
    else:
        print(f"{arguments.jobs} Jobs, {len(os.sched_getaffinity(0))} cores\n\n{table(columns)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
