"""Compares StrictFIFO, BestEffortFIFO and backfill in `muster simulate`, and times it."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.backfill import itp
from bench.cluster.api import BenchError, Json
from bench.cluster.bed import progress
from bench.cluster.report import Figures, table

Columns = dict[str, Figures]

GPU = "nvidia.com/gpu"
WAYS = ("StrictFIFO", "BestEffortFIFO", "Backfill")
GENERATED_GPUS = 128
SPEED_QUEUES = 10
ITP_LOAD = 0.9
LARGE_GPUS = 16


def write_queues(folder: Path, way: str, gpus: int, count: int = 1) -> str:
    """`count` queues in one cohort, each with so many GPUs."""

    def item(kind: str, metadata: Json, spec: Json) -> Json:
        version = "kueue.x-k8s.io/v1beta2"
        return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}

    resources = [{"name": GPU, "nominalQuota": gpus}]
    group = {"coveredResources": [GPU], "flavors": [{"name": "f", "resources": resources}]}
    spec = {
        "cohortName": "all",
        "namespaceSelector": {},
        "queueingStrategy": "BestEffortFIFO" if way == "Backfill" else way,
        "resourceGroups": [group],
    }
    annotations = {"muster.dev/backfill": str(way == "Backfill").lower()}
    items = [item("ResourceFlavor", {"name": "f"}, {})]
    for number in range(count):
        items.append(item("ClusterQueue", {"name": f"q{number}", "annotations": annotations}, spec))
    path = folder / "queues.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return str(path)


def simulate(queues: str, *flags: str) -> Json:
    command = [os.environ["MUSTER_BIN"], "simulate", "-f", queues, "-ojson", *flags]
    command.append(f"--large={LARGE_GPUS}")
    result = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if result.returncode != 0:
        raise BenchError("muster simulate failed")
    run: Json = json.loads(result.stdout)["runs"][0]
    if run["neverStarted"]:
        raise BenchError(f"some jobs never started: {run['neverStarted'][0]['reason']}")
    return run


def queueing_figures(run: Json) -> Figures:
    figures = {"Utilisation (%)": 100 * run["total"]["utilisation"]}
    for size in ("large", "small"):
        for part in ("median", "worst"):
            seconds = run["total"][f"{size}WaitSeconds"][part] or 0
            figures[f"{size.title()} jobs, {part} wait (h)"] = seconds / 3600
    return figures


def estimate_figures(run: Json) -> Figures:
    errors = run["estimates"]
    starts, runs = errors["startErrorSeconds"], errors["runErrorSeconds"]
    return {
        "Run times from history (%)": 100 * runs["count"] / errors["runsAsked"],
        "Of those, within a factor of 2 (%)": 100
        * errors["runsWithinDouble"]
        / max(runs["count"], 1),
        "Waiting jobs with an estimate (%)": 100 * starts["count"] / max(errors["startsAsked"], 1),
        "Their median wait (h)": (errors["waitSeconds"]["median"] or 0) / 3600,
        "Start error, median (h)": (starts["median"] or 0) / 3600,
        "Start error, 95th percentile (h)": (starts["p95"] or 0) / 3600,
    }


def compare(folder: Path, gpus: int, traces: list[list[str]], estimates: bool) -> Columns:
    """The mean of each figure over the traces. Estimates are of the first, without its limits."""
    columns = {}
    for way in WAYS:
        queues = write_queues(folder, way, gpus)
        runs = [queueing_figures(simulate(queues, *trace)) for trace in traces]
        columns[way] = {label: statistics.mean(run[label] for run in runs) for label in runs[0]}
        if estimates and way == "BestEffortFIFO":
            run = simulate(queues, *traces[0], "--ignore-limits", "--check-estimates")
            columns[way] |= estimate_figures(run)
    return columns


def time_simulator(folder: Path, jobs: int) -> Columns:
    columns = {}
    for way in WAYS:
        queues = write_queues(folder, way, GENERATED_GPUS, SPEED_QUEUES)
        began, before = time.monotonic(), os.times()
        simulate(queues, f"--generate={jobs}")
        after = os.times()
        cpu = sum(after[2:4]) - sum(before[2:4])
        columns[way] = {"Time (s)": time.monotonic() - began, "CPU (s)": cpu}
    return columns


def measure_itp(folder: Path, source: Path) -> dict[str, Columns]:
    """Of each cluster that has large jobs, and enough work for a quota that they fit."""
    tables = {}
    for cluster in itp.read_clusters(source):
        gpus = cluster.gpus_for(ITP_LOAD)
        if not LARGE_GPUS <= cluster.largest <= gpus:
            continue
        title = f"ITP {cluster.name}, {len(cluster.jobs)} jobs on {gpus} GPUs"
        progress(f"Playing {title}")
        trace = folder / "trace.csv"
        cluster.write(trace)
        tables[title] = compare(folder, gpus, [[f"--trace={trace}"]], estimates=True)
    if not tables:
        raise BenchError(f"{source} has no trace with jobs of {LARGE_GPUS} GPUs")
    return tables


def measure(folder: Path, arguments: argparse.Namespace) -> dict[str, Columns]:
    tables = measure_itp(folder, arguments.itp) if arguments.itp else {}
    for load in (0.9, 1.1):
        progress(f"Playing generated jobs at load {load}")
        flags = [f"--generate={arguments.jobs}", f"--load={load}"]
        traces = [[*flags, f"--seed={seed + 1}"] for seed in range(arguments.seeds)]
        tables[f"Generated, load {load}"] = compare(folder, GENERATED_GPUS, traces, load < 1)
    if arguments.speed_jobs > 0:
        tables[f"Simulating {arguments.speed_jobs} jobs"] = time_simulator(
            folder, arguments.speed_jobs
        )
    return tables


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench backfill", description=__doc__)
    parser.add_argument(
        "--itp", type=Path, help="raw-traces.tar.gz of microsoft/elasticflow-traces"
    )
    parser.add_argument("--jobs", type=int, default=10000, help="to generate (default: 10000)")
    parser.add_argument("--seeds", type=int, default=3, help="generated traces (default: 3)")
    parser.add_argument(
        "--speed-jobs", type=int, default=1000000, help="to time, or 0 (default: 1000000)"
    )
    parser.add_argument("-o", "--output", choices=["table", "json"], default="table")
    arguments = parser.parse_args()
    if arguments.jobs < 100 or arguments.seeds < 1:
        parser.error("--jobs must be at least 100, and --seeds at least 1")
    try:
        with tempfile.TemporaryDirectory() as folder:
            tables = measure(Path(folder), arguments)
    except (BenchError, OSError, KeyboardInterrupt) as error:
        progress(f"bench: {str(error) or 'interrupted'}")
        return 1
    text = "\n\n".join(f"{title}\n\n{table(columns)}" for title, columns in tables.items())
    print(json.dumps(tables, indent=2) if arguments.output == "json" else text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
