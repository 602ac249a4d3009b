"""The gang: one Job needs more nodes than the cluster has, under each way to start it whole."""

import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.cluster.api import Api, BenchError, Json
from bench.cluster.bed import Bed, fresh_bed, progress, retry
from bench.cluster.load import JOBS, KUEUE, create_queue
from bench.cluster.report import Figures

GPU = "nvidia.com/gpu"
GPUS_PER_NODE = 8
SETS = "/apis/machine.openshift.io/v1beta1/namespaces/openshift-machine-api/machinesets"
BOOT_TIME = "sandbox.muster.dev/boot-time"
PODS = "/api/v1/namespaces/default/pods"
NODES = "/api/v1/nodes"
JOB_LABEL = "batch.kubernetes.io/job-name"


@dataclass(frozen=True)
class Method:
    autoscaler: Json
    # None for a queue without the check.
    provisioning_class: str | None
    # The sandbox's stand-in that scales the group in muster's place.
    stand_in: str = ""
    waits_for_nodes: bool = False
    # All nodes are there, and the missing ones are cordoned for the time of a boot.
    fixed: bool = False


NODES_ONLY: Json = {"mode": "NodesOnly", "placeholders": {"enabled": True}}
METHODS = {
    "muster-buys": Method({"mode": "Full"}, "gang.muster.dev"),
    "wait-for-nodes": Method(
        NODES_ONLY,
        "best-effort-atomic-scale-up.autoscaling.x-k8s.io",
        stand_in="requests",
        waits_for_nodes=True,
    ),
    "placeholders": Method(NODES_ONLY, "placeholder.muster.dev", stand_in="pods"),
    "fixed-nodes": Method(NODES_ONLY, "gang.muster.dev", fixed=True),
    "no-check": Method({"mode": "Full"}, None),
}


@dataclass(frozen=True)
class Gang:
    nodes: int
    # Those of its nodes that the cluster has before the Job arrives.
    present: int
    boot_seconds: int


class Moments:
    """When a watch first showed each object to pass a test."""

    def __init__(self, api: Api, path: str, passes: Callable[[Json], bool], count: int) -> None:
        self._count = count
        self._seen: dict[str, float] = {}
        listed = api.get(path)
        for item in filter(passes, listed["items"]):
            self._seen[item["metadata"]["name"]] = time.monotonic()
        version = listed["metadata"]["resourceVersion"]
        self._thread = threading.Thread(
            target=self._follow, args=(api, path, version, passes), daemon=True
        )
        self._thread.start()

    def _follow(self, api: Api, path: str, version: str, passes: Callable[[Json], bool]) -> None:
        changes = api.watch(path, version)
        while len(self._seen) < self._count:
            if passes(item := next(changes)):
                self._seen.setdefault(item["metadata"]["name"], time.monotonic())

    def all(self, what: str, patience: float) -> list[float]:
        self._thread.join(patience)
        if len(self._seen) < self._count:
            raise BenchError(f"gave up with {len(self._seen)} of {self._count} {what}")
        return list(self._seen.values())


def is_usable(node: Json) -> bool:
    """The sandbox's kubelet lifts the not-ready taint once the node is Ready."""
    barred = node["spec"].get("taints") or node["spec"].get("unschedulable")
    return GPU in node["status"]["allocatable"] and not barred


def is_jobs(pod: Json) -> bool:
    return JOB_LABEL in pod["metadata"]["labels"]


def is_running(pod: Json) -> bool:
    return is_jobs(pod) and pod["status"]["phase"] == "Running"


def machine_set(gang: Gang, method: Method) -> Json:
    bound = "machine.openshift.io/cluster-api-autoscaler-node-group"
    annotations = {
        f"{bound}-min-size": str(gang.present),
        f"{bound}-max-size": str(gang.nodes),
        "machine.openshift.io/vCPU": "64",
        "machine.openshift.io/memoryMb": "524288",
        "machine.openshift.io/GPU": str(GPUS_PER_NODE),
        BOOT_TIME: "0s",
        "sandbox.muster.dev/autoscaler": method.stand_in,
        "sandbox.muster.dev/max-size": str(gang.nodes),
    }
    return {
        "apiVersion": "machine.openshift.io/v1beta1",
        "kind": "MachineSet",
        "metadata": {"name": "gpu", "annotations": annotations},
        "spec": {"replicas": gang.nodes if method.fixed else gang.present},
    }


def gang_job(gang: Gang, labels: Json) -> Json:
    container = {"name": "main", "image": "trainer", "resources": {"limits": {GPU: GPUS_PER_NODE}}}
    template = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    return {
        "metadata": {"name": "gang", "labels": labels},
        "spec": {"parallelism": gang.nodes, "completions": gang.nodes, "template": template},
    }


def create_check(api: Api, method: Method) -> None:
    config = "ProvisioningRequestConfig"
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": config, "name": "bench"}
    controller = "kueue.x-k8s.io/provisioning-request"
    options = {"muster.dev/wait-for-nodes": str(method.waits_for_nodes).lower()}
    for kind, annotations, spec in (
        (config, {}, {"provisioningClassName": method.provisioning_class}),
        ("AdmissionCheck", options, {"controllerName": controller, "parameters": parameters}),
    ):
        item: Json = {"apiVersion": KUEUE.removeprefix("/apis/"), "kind": kind, "spec": spec}
        item["metadata"] = {"name": "bench", "annotations": annotations}
        retry(f"the {kind} to be accepted", partial(api.create, f"{KUEUE}/{kind.lower()}s", item))


def cordon_missing(api: Api, gang: Gang, *, cordoned: bool) -> None:
    for number in range(gang.present + 1, gang.nodes + 1):
        api.patch(f"{NODES}/gpu-{number}", {"spec": {"unschedulable": cordoned}})


def run_job(api: Api, gang: Gang, method: Method, unaided: float) -> Figures:
    grown = Moments(api, SETS, lambda each: each["spec"]["replicas"] == gang.nodes, 1)
    started = Moments(api, JOBS, lambda job: not job["spec"]["suspend"], 1)
    usable = Moments(api, NODES, is_usable, gang.nodes)
    first_pod = Moments(api, PODS, is_jobs, 1)
    running = Moments(api, PODS, is_running, gang.nodes)
    began = time.monotonic()
    api.create(JOBS, gang_job(gang, {"kueue.x-k8s.io/queue-name": "bench"}))
    if method.fixed:
        time.sleep(gang.boot_seconds)
        cordon_missing(api, gang, cordoned=False)

    pods = running.all("pods running", 600 + gang.boot_seconds)
    last_node = max(usable.all("nodes usable", 60))
    if method.provisioning_class and min(first_pod.all("pods", 60)) < last_node:
        raise BenchError("a pod was made before the last node was ready")
    increase = {"Job to the whole replica increase (s)": max(grown.all("increases", 60)) - began}
    return ({} if method.fixed else increase) | {
        "Last node ready to the Job's start (s)": max(started.all("Jobs started", 60)) - last_node,
        "Last node ready to the last pod running (s)": max(pods) - last_node,
        "The same for an unqueued Job on ready nodes (s)": unaided,
        "Beyond that (s)": max(pods) - last_node - unaided,
        "GPU-seconds that pods waited for peers": GPUS_PER_NODE * sum(max(pods) - t for t in pods),
    }


def bed_for(muster: Path, method: Method) -> AbstractContextManager[Bed]:
    settings = {"apiVersion": "muster.dev/v1alpha1", "kind": "Settings"}
    return fresh_bed(
        muster,
        with_muster=True,
        flags=("--machines", "--nodes=0"),
        settings=settings | {"autoscaler": method.autoscaler},
    )


def measure_unaided(muster: Path, gang: Gang) -> float:
    """What the Job controller, kube-scheduler and the kubelets take by themselves."""
    progress(f"A Job of {gang.nodes} pods on as many nodes, without muster")
    with fresh_bed(muster, with_muster=False, flags=(f"--nodes={gang.nodes}",)) as bed:
        Moments(bed.api, NODES, is_usable, gang.nodes).all("nodes usable", 600)
        running = Moments(bed.api, PODS, is_running, gang.nodes)
        bed.api.create(JOBS, gang_job(gang, {}))
        began = time.monotonic()
        return max(running.all("pods running", 600)) - began


def measure_method(muster: Path, gang: Gang, name: str, unaided: float) -> Figures:
    progress(f"A gang of {gang.nodes} nodes on {gang.present}: {name}")
    method = METHODS[name]
    with bed_for(muster, method) as bed:
        made = bed.api.create(SETS, machine_set(gang, method))
        Moments(bed.api, NODES, is_usable, made["spec"]["replicas"]).all("nodes usable", 600)
        boot = {BOOT_TIME: f"{gang.boot_seconds}s"}
        bed.api.patch(f"{SETS}/gpu", {"metadata": {"annotations": boot}})
        if method.fixed:
            cordon_missing(bed.api, gang, cordoned=True)
        checks = []
        if method.provisioning_class:
            create_check(bed.api, method)
            checks = ["bench"]
        create_queue(bed.api, GPU, GPUS_PER_NODE * gang.nodes, checks)
        return run_job(bed.api, gang, method, unaided)


def measure_gang(muster: Path, gang: Gang, methods: list[str]) -> dict[str, Figures]:
    unaided = measure_unaided(muster, gang)
    return {name: measure_method(muster, gang, name, unaided) for name in methods}
