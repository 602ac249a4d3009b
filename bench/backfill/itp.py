"""Turns the job traces of Microsoft's ITP clusters into traces for `muster simulate`.

Microsoft published them with "ElasticFlow", ASPLOS 2023, as data/raw-traces.tar.gz of
https://github.com/microsoft/elasticflow-traces.
"""

import csv
import io
import math
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bench.cluster.api import BenchError

DAY = 86400
# The traces have no limits, so these are made as for generated jobs, and then in whole days.
LIMITS = (900, 1800, 3600, 7200, 14400, 28800, 43200)
LIMIT_MARGIN = 1.5


class Job(NamedTuple):
    submit: int
    duration: int
    limit: int
    gpus: int


@dataclass
class Cluster:
    name: str
    jobs: list[Job]

    @property
    def largest(self) -> int:
        return max(job.gpus for job in self.jobs)

    def gpus_for(self, load: float) -> int:
        """The quota of which its jobs ask for this part. The traces do not give the true one."""
        submits = [job.submit for job in self.jobs]
        work = sum(job.duration * job.gpus for job in self.jobs)
        return math.ceil(work / max(max(submits) - min(submits), 1) / load)

    def write(self, path: Path) -> None:
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([Job._fields, *self.jobs])


def limit_for(seconds: int) -> int:
    wanted = LIMIT_MARGIN * seconds
    return next((each for each in LIMITS if each >= wanted), math.ceil(wanted / DAY) * DAY)


def job_of(row: dict[str, str]) -> Job:
    seconds = int(row["duration"])
    return Job(int(row["submission_time"]), seconds, limit_for(seconds), int(row["num_gpu"]))


def read_clusters(source: Path) -> list[Cluster]:
    clusters = []
    try:
        with tarfile.open(source) as archive:
            for member in archive:
                file = archive.extractfile(member)
                if file and member.name.endswith(".csv"):
                    rows = csv.DictReader(io.TextIOWrapper(file, encoding="utf-8-sig", newline=""))
                    clusters.append(Cluster(Path(member.name).stem, [job_of(row) for row in rows]))
    except (tarfile.TarError, EOFError, KeyError, TypeError, ValueError) as error:
        raise BenchError(f"{source} is not ElasticFlow's raw-traces.tar.gz: {error!r}") from error
    return sorted((each for each in clusters if each.jobs), key=lambda each: each.name)
