"""Measures the memory that pods cost muster, and the writes that start a group of them."""

import argparse
import json
import os
import re
import signal
import sys
import time
import uuid
from collections.abc import Callable
from multiprocessing.pool import ThreadPool
from pathlib import Path

from bench.cluster.api import Api, BenchError, Json
from bench.cluster.bed import CONFIGURATION, Bed, fresh_bed, progress
from bench.cluster.burst import SUBMITTERS, await_quiet, create_queue
from bench.cluster.report import Figures, table

PODS = "/api/v1/namespaces/default/pods"
PODS_PER_JOB = 10


def make_pod(metadata: Json) -> Json:
    container = {"name": "main", "image": "trainer", "resources": {"requests": {"cpu": "1"}}}
    return {"metadata": metadata, "spec": {"restartPolicy": "Never", "containers": [container]}}


def pod_of_a_job(number: int) -> Json:
    """As a started Job makes it, so that it enters both of muster's indexes of pods."""
    job = f"training-run-{number // PODS_PER_JOB}"
    uid = str(uuid.uuid5(uuid.NAMESPACE_DNS, job))
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": job, "uid": uid, "controller": True}
    return make_pod(
        {
            "name": f"{job}-{number:05}",
            "labels": {"batch.kubernetes.io/job-name": job},
            "annotations": {"kueue.x-k8s.io/workload": f"job-{job}-{uid[:5]}"},
            "finalizers": ["batch.kubernetes.io/job-tracking"],
            "ownerReferences": [owner],
        }
    )


def pod_of_the_group(number: int, size: int) -> Json:
    labels = {"kueue.x-k8s.io/queue-name": "bench", "kueue.x-k8s.io/pod-group-name": "group"}
    annotations = {"kueue.x-k8s.io/pod-group-total-count": str(size)}
    return make_pod({"name": f"member-{number}", "labels": labels, "annotations": annotations})


def create_pods(api: Api, count: int, make: Callable[[int], Json]) -> None:
    with ThreadPool(SUBMITTERS) as pool:
        created = pool.imap_unordered(lambda number: api.create(PODS, make(number)), range(count))
        for done, _ in enumerate(created, start=1):
            if done % 2500 == 0:
                progress(f"  {done} of {count} pods exist")


def await_ungated(api: Api, version: str, count: int) -> None:
    ungated: set[str] = set()
    for pod in api.watch(PODS, version):
        if pod["spec"].get("schedulingGates"):
            continue
        if "kueue.x-k8s.io/workload" not in pod["metadata"]["annotations"]:
            raise BenchError("the webhook did not gate a pod, so there is nothing to measure")
        ungated.add(pod["metadata"]["name"])
        if len(ungated) == count:
            return


def resident_kib(bed: Bed) -> int:
    status = Path(f"/proc/{bed.processes['muster'].pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0])


def measure(bed: Bed, pods: int, group: int) -> Figures:
    api = bed.api
    create_queue(api, "cpu", group, [])
    await_quiet(api)
    empty = resident_kib(bed)
    progress(f"Creating {pods} pods of Jobs")
    create_pods(api, pods, pod_of_a_job)
    before, _ = await_quiet(api)
    filled = resident_kib(bed)

    progress(f"Creating a group of {group} pods")
    create_pods(api, group - 1, lambda number: pod_of_the_group(number, group))
    began = time.monotonic()
    last = api.create(PODS, pod_of_the_group(group - 1, group))
    await_ungated(api, last["metadata"]["resourceVersion"], group)
    seconds = time.monotonic() - began
    after, _ = await_quiet(api)
    writes = after - before
    to_pods = sum(
        count
        for write, count in writes.items()
        if write.resource.startswith("pods") and write.verb != "POST"
    )
    return {
        "Memory per pod of a Job (KiB)": (filled - empty) / pods,
        "Memory per pod, with the group (KiB)": (resident_kib(bed) - empty) / (pods + group),
        "From the last pod until all are ungated (s)": seconds,
        "Writes to pods, per pod of the group": to_pods / group,
        "Other writes for the group": writes.total() - to_pods - group,
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench pods", description=__doc__)
    parser.add_argument("--pods", type=int, default=49000, help="other pods (default: 49000)")
    parser.add_argument("--group", type=int, default=1000, help="its size (default: 1000)")
    parser.add_argument("-o", "--output", choices=["table", "json"], default="table")
    arguments = parser.parse_args()
    if min(arguments.pods, arguments.group) < 1:
        parser.error("--pods and --group must be at least 1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    configuration = CONFIGURATION | {"integrations": {"frameworks": ["batch/job", "pod"]}}
    try:
        muster = Path(os.environ["MUSTER_BIN"])
        with fresh_bed(muster, with_muster=True, configuration=configuration) as bed:
            columns = {"muster": measure(bed, arguments.pods, arguments.group)}
    except (BenchError, OSError, KeyboardInterrupt) as error:
        progress(f"bench: {str(error) or 'interrupted'}")
        return 1
    print(json.dumps(columns, indent=2) if arguments.output == "json" else table(columns))
    return 0


if __name__ == "__main__":
    sys.exit(main())
