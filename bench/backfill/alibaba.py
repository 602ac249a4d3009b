"""Turns Alibaba's cluster-trace-gpu-v2023 into a trace for `muster simulate`.

The trace is by Qizhen Weng and others, "Beware of Fragmentation", USENIX ATC 2023, and is at
https://github.com/alibaba/clusterdata.
"""

import csv
import math
from pathlib import Path

from bench.cluster.api import BenchError

DAY = 86400
# Before this, the trace has only the few pods that still ran when it was taken.
FIRST_SECOND = 115 * DAY
# The trace has no limits, so these are made as for generated jobs.
LIMITS = (900, 1800, 3600, 7200, 14400, 28800, 43200, DAY, 2 * DAY)
LIMIT_MARGIN = 1.5


def read_jobs(source: Path) -> list[dict[str, str | int]]:
    """The pods with GPUs that were scheduled. Services among them are cut to a day."""
    jobs: list[dict[str, str | int]] = []
    with source.open(newline="", encoding="utf-8-sig") as file:
        for pod in csv.DictReader(file):
            submit, gpus = int(pod["creation_time"]), int(pod["num_gpu"])
            if not pod["scheduled_time"] or gpus == 0 or submit < FIRST_SECOND:
                continue
            seconds = min(int(pod["deletion_time"]) - int(pod["scheduled_time"]), DAY)
            jobs.append(
                {
                    "name": pod["name"],
                    "submit": submit,
                    "duration": seconds,
                    "limit": next(each for each in LIMITS if each >= LIMIT_MARGIN * seconds),
                    "gpus": gpus,
                    "cpu": pod["cpu_milli"] + "m",
                    "memory": pod["memory_mib"] + "Mi",
                }
            )
    return jobs


def convert(source: Path, target: Path) -> int:
    """Returns the GPUs that its jobs keep busy on average, rounded up."""
    try:
        jobs = read_jobs(source)
        span = int(jobs[-1]["submit"]) - int(jobs[0]["submit"])
        gpus = sum(int(job["duration"]) * int(job["gpus"]) for job in jobs) / span
    except (LookupError, ValueError, ZeroDivisionError) as error:
        raise BenchError(f"{source} is not openb_pod_list_default.csv: {error!r}") from error
    with target.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(jobs[0]))
        writer.writeheader()
        writer.writerows(jobs)
    return math.ceil(gpus)
