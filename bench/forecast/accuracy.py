"""Runs Jobs whose limits are their true run times, and holds each start against its estimate."""

import statistics
import time
from datetime import datetime
from itertools import combinations
from pathlib import Path

from bench.audit.population import GPU
from bench.cluster.api import BenchError, Json
from bench.cluster.bed import Bed, fresh_bed, progress, retry
from bench.cluster.load import JOBS, KUEUE, has_condition, submit
from bench.cluster.report import Figures
from bench.forecast import job_set
from bench.forecast.policies import create_queue_under

ESTIMATES = "/apis/insight.muster.dev/v1alpha1/namespaces/default/estimates"
QUEUE = f"{KUEUE}/clusterqueues/bench"
QUOTA = 64
# The first Job holds all the quota for this long, so that every estimate is made before any start.
HEAD_START_SECONDS = 20


def timed_job(name: str, gpus: int, seconds: int) -> Json:
    labels = {"queue-name": "bench", "max-exec-time-seconds": str(seconds)}
    container = {
        "name": "main",
        "image": "trainer",
        "command": ["sleep", str(seconds)],
        "resources": {"limits": {GPU: str(gpus)}},
    }
    return {
        "metadata": {"name": name, "labels": {f"kueue.x-k8s.io/{k}": v for k, v in labels.items()}},
        "spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [container]}}},
    }


def seconds_of(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()


def await_estimates(bed: Bed, count: int) -> list[Json]:
    def all_of_them() -> list[Json]:
        rows = bed.api.get(ESTIMATES)["items"]
        waiting = [each for each in rows if each["state"] == "Waiting"]
        return (
            waiting if len(waiting) == count and all(e["estimatedStart"] for e in waiting) else []
        )

    return retry("an estimate for every Job", all_of_them)


def await_starts(bed: Bed, version: str, names: set[str]) -> dict[str, float]:
    """When each Job was seen to be unsuspended."""
    starts: dict[str, float] = {}
    for job in bed.api.watch(JOBS, version):
        if job["metadata"]["name"] in names and not job["spec"]["suspend"]:
            starts.setdefault(job["metadata"]["name"], time.time())
            if len(starts) == len(names):
                break
    return starts


def measure(muster: Path, policy: str, jobs: int, *, ties: bool) -> Figures:
    progress(f"Running {jobs} Jobs under {policy}")
    with fresh_bed(
        muster, with_muster=True, flags=("--nodes=2", f"--gpus-per-node={QUOTA}")
    ) as bed:
        create_queue_under(bed.api, policy, "bench", QUOTA)
        drawn = job_set.draw(jobs)
        if not ties:
            job_set.spread_ends(bed, muster, drawn)
        bed.api.patch(QUEUE, {"spec": {"stopPolicy": "Hold"}})
        retry("the hold", lambda: not has_condition(bed.api.get(QUEUE), "Active"))
        submit(bed.api, timed_job("first", QUOTA, HEAD_START_SECONDS))
        for job in drawn:
            submit(bed.api, timed_job(job.name, job.gpus, job.seconds))
        retry("the line", lambda: bed.api.get(QUEUE)["status"]["pendingWorkloads"] == jobs + 1)
        version = bed.api.version(JOBS)
        bed.api.patch(QUEUE, {"spec": {"stopPolicy": "None"}})

        rows = await_estimates(bed, jobs)
        estimated = {row["owner"]["name"]: seconds_of(row["estimatedStart"]) for row in rows}
        job_of = {row["metadata"]["name"]: row["owner"]["name"] for row in rows}
        simulated = {
            job_of[each["name"]]: seconds_of(each["start"])
            for each in job_set.simulated_starts(bed, muster, "--snapshot")
            if each["name"] in job_of
        }
        if simulated.keys() != estimated.keys():
            raise BenchError("the simulator did not start every Job")
        if time.time() >= min(estimated.values()):
            raise BenchError("a Job was due before the estimates had been read")
        started = await_starts(bed, version, set(estimated))

    errors = [abs(started[name] - estimated[name]) for name in started]
    swapped = sum(
        (simulated[one] - simulated[other]) * (started[one] - started[other]) < 0
        for one, other in combinations(started, 2)
    )
    return {
        "From the first start to the last (s)": max(started.values()) - min(started.values()),
        "Median error of an estimate (s)": statistics.median(errors),
        "Worst error (s)": max(errors),
        "Jobs within 3 s of their estimate": sum(error <= 3 for error in errors),
        "Estimates that differ from the simulator": sum(
            estimated[name] != simulated[name] for name in started
        ),
        "Pairs that started out of the simulator's order": swapped,
    }
