"""Measures the time from a Job's submission on a manager to its start on one of two workers."""

import argparse
import json
import signal
import statistics
import threading
import time
from functools import partial
from multiprocessing.pool import ThreadPool
from os import kill
from pathlib import Path
from queue import Empty, SimpleQueue

from bench.cluster.api import Api, BenchError, Json
from bench.cluster.bed import Bed, fresh_bed, output_of, progress, retry
from bench.cluster.command import program_under_test
from bench.cluster.load import JOBS, KUEUE, SUBMITTERS
from bench.cluster.report import Figures, table

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/multicluster"
Starts = SimpleQueue[tuple[str, float]]


def make_job(name: str) -> Json:
    container = {"name": "main", "image": name, "resources": {"limits": {"nvidia.com/gpu": "1"}}}
    return {
        "metadata": {"name": name, "labels": {"kueue.x-k8s.io/queue-name": "training"}},
        "spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [container]}}},
    }


def workers_of(manager: Bed, muster: Path) -> list[Bed]:
    beds = []
    for name in ("worker-1", "worker-2"):
        folder = Path(manager.kubeconfig_file).with_name(name)
        status = output_of(muster, "sandbox", "status", "-o", "json", "--dir", folder)
        scratch = manager.scratch / name
        scratch.mkdir()
        beds.append(Bed(json.loads(status), scratch, manager.configuration))
    return beds


def create_queues(bed: Bed, file: str) -> None:
    """With quota for every Job."""
    bed.kubectl("apply", "-f", EXAMPLES / file)
    path = f"{KUEUE}/clusterqueues/training"
    groups = bed.api.get(path)["spec"]["resourceGroups"]
    groups[0]["flavors"][0]["resources"][0]["nominalQuota"] = 1_000_000
    bed.api.patch(path, {"spec": {"resourceGroups": groups}})

    def is_active() -> bool:
        conditions = bed.api.get(path).get("status", {}).get("conditions", [])
        return any(each["status"] == "True" for each in conditions)

    retry("the ClusterQueue to be active", is_active)


def note_starts(worker: Api, version: str, starts: Starts) -> None:
    seen = set()
    try:
        for job in worker.watch(JOBS, version):
            if not job["spec"]["suspend"] and (name := job["metadata"]["name"]) not in seen:
                seen.add(name)
                starts.put((name, time.monotonic()))
    except (BenchError, OSError):
        return  # The sandbox has gone down, or the wait for a start will give up.


def run(manager: Bed, starts: Starts, names: list[str], at_once: int) -> Figures:
    def submit(name: str) -> tuple[str, float]:
        began = time.monotonic()
        manager.api.create(JOBS, make_job(name))
        return name, began

    waits = []
    cpu_before, began = manager.processes["muster"].cpu_seconds(), time.monotonic()
    with ThreadPool(SUBMITTERS) as pool:
        for first in range(0, len(names), at_once):
            submitted = dict(pool.map(submit, names[first : first + at_once]))
            while submitted:
                try:
                    name, started = starts.get(timeout=120)
                except Empty:
                    raise BenchError("no Job has started for two minutes") from None
                if name not in submitted:
                    raise BenchError(f"{name} has started on two workers")
                waits.append(1000 * (started - submitted.pop(name)))
    cpu = manager.processes["muster"].cpu_seconds() - cpu_before
    return {
        "Median, submission to start (ms)": statistics.median(waits),
        "95th percentile (ms)": statistics.quantiles(waits, n=20, method="inclusive")[-1],
        "Starts a second": len(names) / (time.monotonic() - began),
        "Manager's CPU for each (ms)": 1000 * cpu / len(names),
    }


def measure(manager: Bed, workers: list[Bed], jobs: int, burst: int) -> dict[str, Figures]:
    starts: Starts = SimpleQueue()
    for worker in workers:
        create_queues(worker, "worker.yaml")
        watch = partial(note_starts, worker.api, worker.api.version(JOBS), starts)
        threading.Thread(target=watch, daemon=True).start()
    create_queues(manager, "manager.yaml")

    def series(title: str, prefix: str, count: int, at_once: int) -> dict[str, Figures]:
        progress(f"{count} Jobs: {title}")
        return {title: run(manager, starts, [f"{prefix}-{n}" for n in range(count)], at_once)}

    columns = series("One at a time", "single", jobs, 1) | series("Burst", "burst", burst, burst)
    frozen = workers[0].processes["kube-apiserver"].pid
    kill(frozen, signal.SIGSTOP)
    try:
        return columns | series("One worker frozen", "beside", jobs, 1)
    finally:
        kill(frozen, signal.SIGCONT)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench multicluster", description=__doc__)
    parser.add_argument("--jobs", type=int, default=50, help="sent one at a time (default: 50)")
    parser.add_argument("--burst", type=int, default=200, help="sent at once (default: 200)")
    parser.add_argument("-o", "--output", choices=["table", "json"], default="table")
    arguments = parser.parse_args()
    if min(arguments.jobs, arguments.burst) < 2:
        parser.error("--jobs and --burst must be at least 2")
    progress("Starting three control planes")
    flags = ("--api-only", "--workers=2")
    with program_under_test() as muster, fresh_bed(muster, with_muster=True, flags=flags) as bed:
        columns = measure(bed, workers_of(bed, muster), arguments.jobs, arguments.burst)
    print(json.dumps(columns, indent=2) if arguments.output == "json" else table(columns))


if __name__ == "__main__":
    main()
