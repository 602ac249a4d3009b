"""The burst: one-pod Jobs with distinct templates arrive in a queue with room for all."""

import json
import random
import time
from collections import Counter
from dataclasses import dataclass
from functools import partial
from multiprocessing.pool import ThreadPool

from bench.cluster.api import Api, BenchError, Json, Write
from bench.cluster.bed import Bed, Process, progress, retry

KUEUE = "/apis/kueue.x-k8s.io/v1beta2"
JOBS = "/apis/batch/v1/namespaces/default/jobs"
TEMPLATE_BYTES = 4096
SUBMITTERS = 8
QUIET_SECONDS = 3


@dataclass(frozen=True)
class Result:
    """CPU and writes count from the first Job until the cluster is quiet."""

    jobs: int
    seconds_until_started: float
    seconds_until_quiet: float
    cpu_seconds: float
    peak_mib: float
    server_cpu_seconds: float
    writes: Counter[Write]


def make_job(number: int) -> Json:
    chance = random.Random(number)
    environment: list[Json] = []
    container = {
        "name": "main",
        "image": f"trainer:{number}",
        "resources": {"requests": {"cpu": "1"}},
        "env": environment,
    }
    template = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    while len(json.dumps(template, separators=(",", ":"))) < TEMPLATE_BYTES:
        environment.append({"name": f"V{len(environment)}", "value": chance.randbytes(40).hex()})
    metadata = {"name": f"job-{number}", "labels": {"kueue.x-k8s.io/queue-name": "bench"}}
    return {"metadata": metadata, "spec": {"template": template}}


def create_queue(api: Api, resource: str, quota: int, checks: list[str]) -> None:
    flavor = {"name": "bench", "resources": [{"name": resource, "nominalQuota": quota}]}
    groups = [{"coveredResources": [resource], "flavors": [flavor]}]
    queue: Json = {"namespaceSelector": {}, "resourceGroups": groups}
    if checks:
        queue["admissionChecksStrategy"] = {"admissionChecks": [{"name": each} for each in checks]}
    for path, kind, spec in (
        ("resourceflavors", "ResourceFlavor", {}),
        ("clusterqueues", "ClusterQueue", queue),
        ("namespaces/default/localqueues", "LocalQueue", {"clusterQueue": "bench"}),
    ):
        item = {"apiVersion": KUEUE.removeprefix("/apis/"), "kind": kind, "spec": spec}
        item["metadata"] = {"name": "bench"}
        retry(f"the {kind} to be accepted", partial(api.create, f"{KUEUE}/{path}", item))

    def is_active() -> bool:
        status = api.get(f"{KUEUE}/namespaces/default/localqueues/bench").get("status", {})
        return any(each["status"] == "True" for each in status.get("conditions", []))

    retry("the queue to become active", is_active)


def submit(api: Api, job: Json) -> None:
    if not api.create(JOBS, job)["spec"]["suspend"]:
        raise BenchError("the webhook did not hold a Job, so there is nothing to measure")


def await_started(api: Api, version: str, count: int) -> None:
    started: set[str] = set()
    for job in api.watch(JOBS, version):
        if job["spec"]["suspend"] or job["metadata"]["name"] in started:
            continue
        started.add(job["metadata"]["name"])
        if len(started) % 250 == 0:
            progress(f"  {len(started)} of {count} Jobs have started")
        if len(started) == count:
            return


def submit_and_await_start(api: Api, jobs: list[Json]) -> None:
    version = api.get(JOBS)["metadata"]["resourceVersion"]
    # Unlike an executor's, this pool's threads do not hold up the exit after a failure.
    with ThreadPool(SUBMITTERS + 1) as pool:
        watching = pool.apply_async(await_started, (api, version, len(jobs)))
        list(pool.imap_unordered(partial(submit, api), jobs))
        watching.get()


def await_quiet(api: Api) -> tuple[Counter[Write], float]:
    """The final counts of writes, and when they were first seen."""
    writes, changed = api.writes(), time.monotonic()
    while time.monotonic() - changed < QUIET_SECONDS:
        time.sleep(1)
        if (latest := api.writes()) != writes:
            writes, changed = latest, time.monotonic()
    return writes, changed


def run_burst(bed: Bed, controller: Process, count: int) -> Result:
    jobs = [make_job(number) for number in range(count)]
    create_queue(bed.api, "cpu", count, [])
    writes_before, _ = await_quiet(bed.api)
    cpu_before, server_cpu_before = controller.cpu_seconds(), bed.server_cpu_seconds()

    began = time.monotonic()
    submit_and_await_start(bed.api, jobs)
    all_started = time.monotonic()
    writes, quiet = await_quiet(bed.api)

    own_writes = Counter({Write("POST", "jobs", 201): count})
    result = Result(
        jobs=count,
        seconds_until_started=all_started - began,
        seconds_until_quiet=quiet - began,
        cpu_seconds=controller.cpu_seconds() - cpu_before,
        peak_mib=controller.peak_mib(),
        server_cpu_seconds=bed.server_cpu_seconds() - server_cpu_before,
        writes=writes - writes_before - own_writes,
    )
    admitted = bed.api.get(f"{KUEUE}/clusterqueues/bench")["status"].get("admittedWorkloads")
    if admitted != count:
        raise BenchError(f"{count} Jobs started, but the ClusterQueue counts {admitted}")
    return result
