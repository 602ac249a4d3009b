"""Churn: short Workloads of three sizes stream into six queues that borrow from each other."""

import itertools
import time
from collections.abc import Iterator
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import NamedTuple

from bench.cluster.api import Api, Json, Write
from bench.cluster.bed import Bed, Process, progress
from bench.cluster.load import (
    KUEUE_VERSION,
    WORKLOADS,
    create_queues,
    has_condition,
    quota_of,
    send_while,
)
from bench.cluster.meter import Meter
from bench.cluster.report import Figures

QUEUES = [f"queue-{number}" for number in range(6)]
QUOTA = 20


class Size(NamedTuple):
    cpus: int
    share: float
    runs: float
    interval: float
    priority: int


SIZES = [Size(1, 0.7, 0.2, 0.1, 50), Size(5, 0.2, 0.5, 0.5, 100), Size(20, 0.1, 1, 1.2, 200)]


class Arrival(NamedTuple):
    due: float
    name: str
    queue: str
    size: Size


def arrivals_of(count: int) -> list[Arrival]:
    return sorted(
        Arrival(number * size.interval, f"{name}-{size.cpus}-{number}", name, size)
        for name, size in itertools.product(QUEUES, SIZES)
        for number in range(max(1, round(count * size.share / len(QUEUES))))
    )


def on_time(arrivals: list[Arrival]) -> Iterator[Arrival]:
    began = time.monotonic()
    for arrival in arrivals:
        time.sleep(max(0, began + arrival.due - time.monotonic()))
        yield arrival


def named(name: str) -> Json:
    return {"apiVersion": KUEUE_VERSION, "kind": "Workload", "metadata": {"name": name}}


def create(api: Api, arrival: Arrival) -> None:
    requests = {"requests": {"cpu": str(arrival.size.cpus)}}
    containers = [{"name": "main", "image": "trainer", "resources": requests}]
    pod_set = {"name": "main", "count": 1, "template": {"spec": {"containers": containers}}}
    spec = {"queueName": arrival.queue, "priority": arrival.size.priority, "podSets": [pod_set]}
    api.create(WORKLOADS, named(arrival.name) | {"spec": spec})


def finish(api: Api, name: str, due: float) -> None:
    time.sleep(max(0, due - time.monotonic()))
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    finished = {"type": "Finished", "status": "True", "reason": "Succeeded", "message": "It ran"}
    status = {"conditions": [finished | {"lastTransitionTime": now}]}
    api.apply(f"{WORKLOADS}/{name}/status", "benchmark", named(name) | {"status": status})


def play_jobs(api: Api, version: str, arrivals: list[Arrival]) -> None:
    """Finishes each Workload once it has been admitted for its time."""
    waiting = {each.name: each.size.runs for each in arrivals}
    # The quota bounds how many run at once, so each has a thread to sleep in.
    with ThreadPool(QUOTA * len(QUEUES)) as pool:
        finishing = []
        for workload in api.watch(WORKLOADS, version):
            name = workload["metadata"]["name"]
            if name not in waiting or not has_condition(workload, "Admitted"):
                continue
            due = time.monotonic() + waiting.pop(name)
            finishing.append(pool.apply_async(finish, (api, name, due)))
            if len(finishing) % 500 == 0:
                progress(f"  {len(finishing)} of {len(arrivals)} Workloads were admitted")
            if not waiting:
                break
        for each in finishing:
            each.get()


def run_churn(bed: Bed, controller: Process, count: int) -> Figures:
    api, arrivals = bed.api, arrivals_of(count)
    create_queues(api, dict.fromkeys(QUEUES, quota_of("cpu", QUOTA) | {"cohortName": "bench"}))
    meter = Meter(bed, controller)
    playing = partial(play_jobs, api, api.version(WORKLOADS), arrivals)
    send_while(playing, partial(create, api), on_time(arrivals))
    seconds = meter.seconds()
    own = (Write("POST", "workloads", 201), Write("APPLY", "workloads/status", 200))
    cost = meter.until_quiet(dict.fromkeys(own, len(arrivals)))
    work = sum(each.size.cpus * each.size.runs for each in arrivals)
    return {
        "until all finish (s)": seconds,
        "with perfect packing (s)": work / (QUOTA * len(QUEUES)),
        "until writes stop (s)": cost.seconds_until_quiet,
        "writes per Workload": cost.count("") / len(arrivals),
        "controller CPU (s)": cost.cpu_seconds,
    }
