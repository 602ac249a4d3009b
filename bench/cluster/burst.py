"""The burst: one-pod Jobs with distinct templates arrive in a queue with room for all."""

from bench.cluster.api import BenchError, Write
from bench.cluster.bed import Bed, Process
from bench.cluster.load import KUEUE, create_queue, make_job, submit_and_await_start
from bench.cluster.meter import Meter
from bench.cluster.report import Figures

UNTIL_STARTED = "Until the last Job is unsuspended (s)"


def run_burst(bed: Bed, controller: Process, count: int) -> Figures:
    jobs = [make_job(number) for number in range(count)]
    create_queue(bed.api, "cpu", count, [])
    meter = Meter(bed, controller)
    submit_and_await_start(bed.api, jobs)
    until_started = meter.seconds()
    cost = meter.until_quiet({Write("POST", "jobs", 201): count})

    admitted = bed.api.get(f"{KUEUE}/clusterqueues/bench")["status"].get("admittedWorkloads")
    if admitted != count:
        raise BenchError(f"{count} Jobs started, but the ClusterQueue counts {admitted}")
    return {
        UNTIL_STARTED: until_started,
        "Until writes stop (s)": cost.seconds_until_quiet,
        "Controller CPU (s)": cost.cpu_seconds,
        "Controller CPU per Job (ms)": 1000 * cost.cpu_seconds / count,
        "Controller peak memory (MiB)": cost.peak_mib,
        "API server and etcd CPU per Job (ms)": 1000 * cost.server_cpu_seconds / count,
        "Workload and Job writes per Job": cost.count("workloads", "jobs") / count,
        "Queue status writes per Job": cost.count("clusterqueues", "localqueues") / count,
        "Events per Job": cost.count("events") / count,
        "Conflicts (% of all writes)": 100 * cost.count("", code=409) / cost.count(""),
    }
