"""The Jobs and queues that the scenarios are made of."""

import json
import random
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from bench.cluster.api import Api, BenchError, Json
from bench.cluster.bed import progress, retry

T = TypeVar("T")
Item = TypeVar("Item")

KUEUE_VERSION = "kueue.x-k8s.io/v1beta2"
KUEUE = f"/apis/{KUEUE_VERSION}"
JOBS = "/apis/batch/v1/namespaces/default/jobs"
WORKLOADS = f"{KUEUE}/namespaces/default/workloads"
TEMPLATE_BYTES = 4096
SUBMITTERS = 8


def make_job(number: int, queue: str = "bench", cpus: int = 1) -> Json:
    chance = random.Random(number)
    environment: list[Json] = []
    container = {
        "name": "main",
        "image": f"trainer:{number}",
        "resources": {"requests": {"cpu": str(cpus)}},
        "env": environment,
    }
    template = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    size = len(json.dumps(template, separators=(",", ":")))
    while size < TEMPLATE_BYTES:
        environment.append({"name": f"V{len(environment)}", "value": chance.randbytes(40).hex()})
        size += len(json.dumps(environment[-1], separators=(",", ":"))) + 1
    metadata = {"name": f"job-{number}", "labels": {"kueue.x-k8s.io/queue-name": queue}}
    return {"metadata": metadata, "spec": {"template": template}}


def create_kind(api: Api, path: str, kind: str, name: str, spec: Json) -> None:
    item = {"apiVersion": KUEUE_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}
    retry(f"the {kind} to be accepted", partial(api.create, f"{KUEUE}/{path}", item))


def quota_of(resource: str, quota: int) -> Json:
    flavor = {"name": "bench", "resources": [{"name": resource, "nominalQuota": quota}]}
    groups = [{"coveredResources": [resource], "flavors": [flavor]}]
    return {"namespaceSelector": {}, "resourceGroups": groups}


def create_queues(api: Api, specs: dict[str, Json], namespace: str = "default") -> None:
    """For each name, a ClusterQueue on the flavor `bench` and a LocalQueue that points at it."""
    local = f"namespaces/{namespace}/localqueues"
    if not retry("the API", partial(api.get, f"{KUEUE}/resourceflavors"))["items"]:
        create_kind(api, "resourceflavors", "ResourceFlavor", "bench", {})
    for name, spec in specs.items():
        create_kind(api, "clusterqueues", "ClusterQueue", name, spec)
        create_kind(api, local, "LocalQueue", name, {"clusterQueue": name})

    def is_active(name: str) -> bool:
        return has_condition(api.get(f"{KUEUE}/{local}/{name}"), "Active")

    for name in specs:
        retry("the queue to become active", partial(is_active, name))


def create_queue(api: Api, resource: str, quota: int, checks: list[str]) -> None:
    queue = quota_of(resource, quota)
    if checks:
        queue["admissionChecksStrategy"] = {"admissionChecks": [{"name": each} for each in checks]}
    create_queues(api, {"bench": queue})


def condition_of(item: Json, kind: str) -> Json:
    conditions = item.get("status", {}).get("conditions", [])
    return next((each for each in conditions if each["type"] == kind), {})


def has_condition(item: Json, kind: str) -> bool:
    return condition_of(item, kind).get("status") == "True"


def submit(api: Api, job: Json, path: str = JOBS) -> Json:
    created = api.create(path, job)
    if not created["spec"]["suspend"]:
        raise BenchError("the webhook did not hold a Job, so there is nothing to measure")
    return created


def await_started(api: Api, version: str, count: int, counts: Callable[[str], bool] = bool) -> None:
    started: set[str] = set()
    for job in api.watch(JOBS, version):
        name = job["metadata"]["name"]
        if job["spec"]["suspend"] or name in started or not counts(name):
            continue
        started.add(name)
        if len(started) % 250 == 0:
            progress(f"  {len(started)} of {count} Jobs have started")
        if len(started) == count:
            return


def send_while(
    watching: Callable[[], T], send: Callable[[Item], object], items: Iterable[Item]
) -> T:
    """Sends the items over several connections, and returns once `watching` has too."""
    # Unlike an executor's, this pool's threads do not hold up the exit after a failure.
    with ThreadPool(SUBMITTERS + 1) as pool:
        watched = pool.apply_async(watching)
        for _ in pool.imap_unordered(send, items):
            pass
        return watched.get()


def submit_and_await_start(api: Api, jobs: list[Json]) -> None:
    watching = partial(await_started, api, api.version(JOBS), len(jobs))
    send_while(watching, partial(submit, api), jobs)


def cluster_queue_statuses(api: Api) -> Iterator[Json]:
    return (each.get("status", {}) for each in api.get(f"{KUEUE}/clusterqueues")["items"])
