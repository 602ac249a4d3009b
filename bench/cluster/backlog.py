"""The backlog: Jobs that cannot fit pile up in 30 queues, while others that fit keep coming."""

import itertools
import statistics
import threading
import time
from functools import partial
from multiprocessing.pool import ThreadPool

from bench.cluster.api import Api, BenchError, Json, Write
from bench.cluster.bed import Bed, Process, progress
from bench.cluster.load import (
    JOBS,
    WORKLOADS,
    cluster_queue_statuses,
    condition_of,
    create_queues,
    make_job,
    quota_of,
    send_while,
    submit,
    submit_and_await_start,
)
from bench.cluster.meter import Meter
from bench.cluster.report import Figures
from bench.cluster.restart import restarted

QUEUES = 30
PROBES = 21
PROBE_JOBS = "/apis/batch/v1/namespaces/probe/jobs"
IDLE_SECONDS = 10


class Prober:
    """Submits Jobs that fit, one at a time, in a namespace and a queue of their own."""

    def __init__(self, api: Api) -> None:
        api.create("/api/v1/namespaces", {"metadata": {"name": "probe"}})
        create_queues(api, {"probe": quota_of("cpu", 1_000_000)}, "probe")
        self._api = api
        self._changes = api.watch(PROBE_JOBS, api.version(PROBE_JOBS))
        self.sent = 0

    def seconds_until_start(self) -> float:
        job = make_job(self.sent, "probe")
        began = time.monotonic()
        submit(self._api, job, PROBE_JOBS)
        self.sent += 1
        for seen in self._changes:
            if seen["metadata"]["name"] == job["metadata"]["name"] and not seen["spec"]["suspend"]:
                break
        return time.monotonic() - began

    def medians(self, label: str, bed: Bed, controller: Process) -> Figures:
        """The time of a start, and the CPU that is used meanwhile."""

        def rested() -> tuple[float, float, float]:
            time.sleep(0.3)
            own, servers = controller.cpu_seconds(), bed.server_cpu_seconds()
            seconds = self.seconds_until_start()
            return seconds, controller.cpu_seconds() - own, bed.server_cpu_seconds() - servers

        columns = zip(*(rested() for _ in range(PROBES)), strict=True)
        names = (label, f"{label}: controller CPU", f"{label}: API server and etcd CPU")
        return {
            f"{name} (ms)": 1000 * statistics.median(column)
            for name, column in zip(names, columns, strict=True)
        }

    def until(self, done: threading.Event) -> list[float]:
        times = [self.seconds_until_start()]
        while not done.wait(0.5):
            times.append(self.seconds_until_start())
        return times

    def await_service(self) -> None:
        """Tries until the webhook answers again and a Job has started."""
        deadline = time.monotonic() + 600
        while True:
            try:
                self.seconds_until_start()
                return
            except BenchError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)


def await_counted(api: Api, count: int) -> None:
    for poll in itertools.count(1):
        waiting = sum(each.get("pendingWorkloads", 0) for each in cluster_queue_statuses(api))
        if waiting >= count:
            return
        if poll % 30 == 0:
            progress(f"  {waiting} of {count} Jobs are counted")
        time.sleep(0.5)


def says_why(workload: Json) -> bool:
    reserved = condition_of(workload, "QuotaReserved")
    return reserved.get("status") == "False" and bool(reserved.get("message"))


def complete(api: Api, name: str) -> None:
    """Does the Job controller's part."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    met = [
        {"type": kind, "status": "True", "lastTransitionTime": now}
        for kind in ("SuccessCriteriaMet", "Complete")
    ]
    status = {"startTime": now, "completionTime": now, "succeeded": 1, "conditions": met}
    api.patch(f"{JOBS}/{name}/status", {"status": status})


def writes_after_one_ends(bed: Bed, controller: Process, name: str) -> int:
    meter = Meter(bed, controller)
    version = bed.api.version(JOBS)
    complete(bed.api, name)
    for job in bed.api.watch(JOBS, version):
        if job["metadata"]["name"] != name and not job["spec"]["suspend"]:
            break
    return meter.until_quiet({Write("PATCH", "jobs/status", 200): 1}).count("")


def run_backlog(bed: Bed, controller: Process, count: int) -> Figures:
    """Each queue has two cpus and runs a Job of one, so the Jobs of two wait."""
    api = bed.api
    queues = [f"queue-{number}" for number in range(QUEUES)]
    create_queues(api, dict.fromkeys(queues, quota_of("cpu", 2)))
    running = [make_job(count + number, queue) for number, queue in enumerate(queues)]
    submit_and_await_start(api, running)
    prober = Prober(api)
    figures = prober.medians("median start with none waiting", bed, controller)

    waiting = [make_job(number, queues[number % QUEUES], cpus=2) for number in range(count)]
    meter, probes_before, counted = Meter(bed, controller), prober.sent, threading.Event()
    with ThreadPool(1) as pool:
        probing = pool.apply_async(prober.until, (counted,))
        send_while(partial(await_counted, api, count), partial(submit, api), waiting)
        figures["until all are counted (s)"] = meter.seconds()
        counted.set()
        times = sorted(probing.get())
    cost = meter.until_quiet({Write("POST", "jobs", 201): count + prober.sent - probes_before})
    figures |= {
        "until writes stop (s)": cost.seconds_until_quiet,
        "writes per Job": cost.count("") / count,
        "controller CPU (s)": cost.cpu_seconds,
        "API server and etcd CPU (s)": cost.server_cpu_seconds,
        "peak memory (MiB)": cost.peak_mib,
        "Workloads that say why they wait": sum(map(says_why, api.items(WORKLOADS))),
        "p99 start while they arrive (ms)": 1000 * times[len(times) * 99 // 100],
        **prober.medians("median start", bed, controller),
        "writes after one Job ends": writes_after_one_ends(
            bed, controller, running[0]["metadata"]["name"]
        ),
    }

    idle = Meter(bed, controller)
    time.sleep(IDLE_SECONDS)
    figures["writes while idle"] = idle.until_quiet({}).count("")

    killed, server_cpu = time.monotonic(), bed.server_cpu_seconds()
    with restarted(bed, controller) as successor:
        prober.await_service()
        figures["from kill -9 until a Job starts (s)"] = time.monotonic() - killed
        figures["controller CPU until then (s)"] = successor.cpu_seconds()
        figures["API server and etcd CPU until then (s)"] = bed.server_cpu_seconds() - server_cpu
    return figures
