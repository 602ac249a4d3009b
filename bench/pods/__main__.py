"""Measures the memory that pods cost muster, and the writes that start a group of them."""

import argparse
import base64
import json
import re
import ssl
import time
from contextlib import closing
from functools import partial
from http.client import HTTPSConnection
from multiprocessing.pool import ThreadPool
from pathlib import Path

from bench.audit.population import GPU, uid_of
from bench.cluster.api import Api, BenchError, Json
from bench.cluster.bed import CONFIGURATION, Bed, fresh_bed, progress, retry
from bench.cluster.command import program_under_test
from bench.cluster.load import SUBMITTERS, create_queue
from bench.cluster.meter import await_quiet
from bench.cluster.report import Figures, table
from bench.cluster.storage import store_all

PODS = "/api/v1/namespaces/default/pods"
PODS_PER_JOB = 10
CACHED_PODS = 'muster_cache_objects{resource="pods"}'
# The audit begins to watch pods at its first round after a Workload has been given GPUs.
SETTINGS = {"apiVersion": "muster.dev/v1alpha1", "kind": "Settings", "audit": {"interval": "5s"}}


def make_pod(metadata: Json) -> Json:
    container = {"name": "main", "image": "trainer", "resources": {"limits": {GPU: "1"}}}
    spec = {"restartPolicy": "Never", "containers": [container]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def pod_of_a_job(number: int) -> Json:
    """As a started Job makes it, so that it enters every index of pods."""
    job = f"training-run-{number // PODS_PER_JOB}"
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": job, "uid": uid_of(job)}
    pod = make_pod(
        {
            "namespace": "default",
            "name": f"{job}-{number:05}",
            "uid": uid_of(str(number)),
            "creationTimestamp": "2020-01-01T00:00:00Z",
            "labels": {"batch.kubernetes.io/job-name": job, "kueue.x-k8s.io/podset": "main"},
            "annotations": {"kueue.x-k8s.io/workload": f"job-{job}-{owner['uid'][:5]}"},
            "finalizers": ["batch.kubernetes.io/job-tracking"],
            "ownerReferences": [owner | {"controller": True}],
        }
    )
    pod["spec"]["nodeName"] = f"gpu-node-{number // 8:04}.cluster.example.com"
    return pod | {"status": {"phase": "Running"}}


def pod_of_the_group(size: int, number: int) -> Json:
    labels = {"kueue.x-k8s.io/queue-name": "bench", "kueue.x-k8s.io/pod-group-name": "group"}
    annotations = {"kueue.x-k8s.io/pod-group-total-count": str(size)}
    return make_pod({"name": f"member-{number}", "labels": labels, "annotations": annotations})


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


def reports(bed: Bed, series: str, value: int) -> bool:
    """Whether muster's /metrics has a line that begins so and has that value."""
    secret = bed.api.get("/api/v1/namespaces/kueue-system/secrets/kueue-webhook-server-cert")
    tls = ssl.create_default_context(cadata=base64.b64decode(secret["data"]["ca.crt"]).decode())
    tls.load_cert_chain(bed.scratch / "client.pem")
    with closing(HTTPSConnection("127.0.0.1", bed.ports["muster"], context=tls)) as muster:
        muster.request("GET", "/metrics")
        lines = muster.getresponse().read().decode().splitlines()
    return any(line.startswith(series) and float(line.split()[-1]) == value for line in lines)


def measure(bed: Bed, pods: int, group: int) -> Figures:
    api = bed.api
    create_queue(api, GPU, group, [])
    await_quiet(api)
    empty = resident_kib(bed)
    progress(f"Storing {pods} pods of Jobs")
    store_all(bed, "pods", map(pod_of_a_job, range(pods)))
    retry("muster to cache the pods", lambda: reports(bed, CACHED_PODS, pods))
    before, _ = await_quiet(api)
    filled = resident_kib(bed)

    progress(f"Creating a group of {group} pods")
    *members, last = (pod_of_the_group(group, number) for number in range(group))
    with ThreadPool(SUBMITTERS) as pool:
        pool.map(partial(api.create, PODS), members)
    began = time.monotonic()
    await_ungated(api, api.create(PODS, last)["metadata"]["resourceVersion"], group)
    seconds = time.monotonic() - began
    retry("the audit to read the pods", lambda: reports(bed, "muster_gpus_held{", group))
    after, _ = await_quiet(api)
    writes = after - before
    to_pods = sum(
        count
        for write, count in writes.items()
        if write.resource.startswith("pods") and write.verb != "POST"
    )
    return {
        "Memory per pod, before any Workload holds GPUs (KiB)": (filled - empty) / pods,
        "Memory per pod, with the group and the audit (KiB)": (resident_kib(bed) - empty)
        / (pods + group),
        "From the last pod until all are ungated (s)": seconds,
        "Writes to pods, per pod of the group": to_pods / group,
        "Other writes for the group": writes.total() - to_pods - group,
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench pods", description=__doc__)
    parser.add_argument("--pods", type=int, default=49000, help="other pods (default: 49000)")
    parser.add_argument("--group", type=int, default=1000, help="its size (default: 1000)")
    parser.add_argument("-o", "--output", choices=["table", "json"], default="table")
    arguments = parser.parse_args()
    if min(arguments.pods, arguments.group) < 1:
        parser.error("--pods and --group must be at least 1")
    configuration = CONFIGURATION | {"integrations": {"frameworks": ["batch/job", "pod"]}}
    with (
        program_under_test() as muster,
        fresh_bed(muster, with_muster=True, configuration=configuration, settings=SETTINGS) as bed,
    ):
        columns = {"muster": measure(bed, arguments.pods, arguments.group)}
    print(json.dumps(columns, indent=2) if arguments.output == "json" else table(columns))


if __name__ == "__main__":
    main()
