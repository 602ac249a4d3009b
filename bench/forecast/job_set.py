"""The Jobs whose starts are timed."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

from bench.cluster.api import Json
from bench.cluster.bed import Bed, output_of

SECONDS_BETWEEN_ENDS = 2


@dataclass
class Job:
    name: str
    gpus: int
    seconds: int


def draw(count: int) -> list[Job]:
    chance = random.Random(1)
    return [
        Job(f"job-{number}", chance.choice([1, 1, 2, 2, 4, 4, 8, 16]), chance.randint(5, 25))
        for number in range(count)
    ]


def simulated_starts(bed: Bed, muster: Path, source: str, feed: str = "") -> list[Json]:
    flags = (source, "--starts", "-ojson", f"--kubeconfig={bed.kubeconfig_file}")
    [run] = json.loads(output_of(muster, "simulate", *flags, feed=feed))["runs"]
    return list(run["starts"])


def simulated_waits(bed: Bed, muster: Path, jobs: list[Job]) -> dict[str, int]:
    rows = (f"{job.name},0,{job.seconds},{job.gpus},{job.seconds}\n" for job in jobs)
    trace = "name,submit,duration,gpus,limit\n" + "".join(rows)
    starts = simulated_starts(bed, muster, "--trace=-", trace)
    return {each["name"]: each["waitSeconds"] for each in starts}


def first_to_end_with_another(jobs: list[Job], waits: dict[str, int]) -> Job | None:
    ends = set()
    for job in sorted(jobs, key=lambda each: waits[each.name]):
        end = waits[job.name] + job.seconds
        if end in ends:
            return job
        ends.add(end)
    return None


def spread_ends(bed: Bed, muster: Path, jobs: list[Job]) -> None:
    """Lengthens Jobs until no two end together: nothing says whose pod would then go first."""
    for job in jobs:
        job.seconds *= SECONDS_BETWEEN_ENDS
    while tied := first_to_end_with_another(jobs, simulated_waits(bed, muster, jobs)):
        tied.seconds += SECONDS_BETWEEN_ENDS
