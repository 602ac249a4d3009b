"""The limit of the burst: a plain client sends the writes that each Job needs, and no others.

muster stands by meanwhile, so the API server still calls its webhooks and feeds its watches.
"""

from functools import partial
from pathlib import Path

from bench.cluster.api import Api, BenchError, Json, Write
from bench.cluster.bed import CONFIGURATION, Bed, fresh_bed, retry
from bench.cluster.burst import UNTIL_STARTED
from bench.cluster.load import (
    JOBS,
    KUEUE_VERSION,
    WORKLOADS,
    await_started,
    create_queue,
    make_job,
    send_while,
    submit,
    submit_and_await_start,
)
from bench.cluster.meter import Meter
from bench.cluster.report import Figures
from bench.cluster.restart import restarted

LEASE = "/apis/coordination.k8s.io/v1/namespaces/kueue-system/leases/c1f6bfd2.kueue.x-k8s.io"
CONTROLLER = "system:serviceaccount:kueue-system:kueue-controller-manager"


def workload_like(sample: Json, job: Json) -> Json:
    name, uid = job["metadata"]["name"], job["metadata"]["uid"]
    [owner], [pod_set] = sample["metadata"]["ownerReferences"], sample["spec"]["podSets"]
    template = pod_set["template"] | {"spec": job["spec"]["template"]["spec"]}
    return {
        "apiVersion": KUEUE_VERSION,
        "kind": "Workload",
        "metadata": {
            "name": name,
            "labels": sample["metadata"]["labels"] | {"kueue.x-k8s.io/job-uid": uid},
            "finalizers": sample["metadata"]["finalizers"],
            "ownerReferences": [owner | {"name": name, "uid": uid}],
        },
        "spec": sample["spec"] | {"podSets": [pod_set | {"template": template}]},
    }


def write_all(user: Api, controller: Api, sample: Json, start: Json, job: Json) -> None:
    name = job["metadata"]["name"]
    created = controller.create(WORKLOADS, workload_like(sample, submit(user, job)))
    admitted = {
        "apiVersion": KUEUE_VERSION,
        "kind": "Workload",
        "metadata": {"name": name, "resourceVersion": created["metadata"]["resourceVersion"]},
        "status": sample["status"],
    }
    controller.apply(f"{WORKLOADS}/{name}/status", "kueue-admission", admitted)
    controller.patch(f"{JOBS}/{name}", start)


def sample_of(bed: Bed, job: Json) -> tuple[Json, Json]:
    """Lets muster start one Job, and returns its Workload and the patch that started it."""
    create_queue(bed.api, "cpu", 1, [])
    submit_and_await_start(bed.api, [job])
    [workload] = bed.api.get(WORKLOADS)["items"]
    template = bed.api.get(f"{JOBS}/{job['metadata']['name']}")["spec"]["template"]
    labels = {key: value for key, value in template["metadata"]["labels"].items() if "kueue" in key}
    marks = {"labels": labels, "annotations": template["metadata"].get("annotations", {})}
    return workload, {"spec": {"suspend": False, "template": {"metadata": marks}}}


def measure_limit(muster: Path, count: int) -> Figures:
    *jobs, first, warm_up = (make_job(number) for number in range(count + 2))
    elected = CONFIGURATION | {"leaderElection": {"leaderElect": True}}
    with fresh_bed(muster, with_muster=True, configuration=elected) as bed:
        api = bed.api
        sample, start = sample_of(bed, first)
        held = {"spec": {"holderIdentity": "benchmark", "leaseDurationSeconds": 86400}}
        with restarted(bed, bed.processes["muster"], partial(api.patch, LEASE, held)) as standby:
            retry("the standby's webhook", partial(submit, api, warm_up))
            send = partial(write_all, api, api.acting_as(CONTROLLER), sample, start)
            meter = Meter(bed, standby)
            send_while(partial(await_started, api, api.version(JOBS), count), send, jobs)
            seconds = meter.seconds()
            cost = meter.until_quiet({Write("POST", "jobs", 201): count})
    if cost.count("") != 3 * count:
        raise BenchError(f"the plain client did not write alone: {dict(cost.writes)}")
    return {
        UNTIL_STARTED: seconds,
        "API server and etcd CPU per Job (ms)": 1000 * cost.server_cpu_seconds / count,
        "Workload and Job writes per Job": cost.count("workloads", "jobs") / count,
    }
