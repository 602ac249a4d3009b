"""The gang: one Job needs more nodes than the cluster has, with and without the check."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.cluster.api import Api, BenchError, Json
from bench.cluster.bed import fresh_bed, progress, retry
from bench.cluster.burst import JOBS, KUEUE, create_queue
from bench.cluster.report import Figures

GPU = "nvidia.com/gpu"
GPUS_PER_NODE = 8
SETS = "/apis/machine.openshift.io/v1beta1/namespaces/openshift-machine-api/machinesets"
BOOT_TIME = "sandbox.muster.dev/boot-time"
SETTINGS = {"apiVersion": "muster.dev/v1alpha1", "kind": "Settings", "autoscaler": {"mode": "Full"}}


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
    return GPU in node["status"]["allocatable"] and not node["spec"].get("taints")


def is_running(pod: Json) -> bool:
    return bool(pod["status"]["phase"] == "Running")


def machine_set(gang: Gang) -> Json:
    bound = "machine.openshift.io/cluster-api-autoscaler-node-group"
    annotations = {
        f"{bound}-min-size": str(gang.present),
        f"{bound}-max-size": str(gang.nodes),
        "machine.openshift.io/vCPU": "64",
        "machine.openshift.io/memoryMb": "524288",
        "machine.openshift.io/GPU": str(GPUS_PER_NODE),
        BOOT_TIME: "0s",
    }
    return {
        "apiVersion": "machine.openshift.io/v1beta1",
        "kind": "MachineSet",
        "metadata": {"name": "gpu", "annotations": annotations},
        "spec": {"replicas": gang.present},
    }


def gang_job(gang: Gang) -> Json:
    container = {"name": "main", "image": "trainer", "resources": {"limits": {GPU: GPUS_PER_NODE}}}
    template = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    return {
        "metadata": {"name": "gang", "labels": {"kueue.x-k8s.io/queue-name": "bench"}},
        "spec": {"parallelism": gang.nodes, "completions": gang.nodes, "template": template},
    }


def create_check(api: Api) -> None:
    config = "ProvisioningRequestConfig"
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": config, "name": "bench"}
    controller = "kueue.x-k8s.io/provisioning-request"
    for kind, spec in (
        (config, {"provisioningClassName": "gang.muster.dev"}),
        ("AdmissionCheck", {"controllerName": controller, "parameters": parameters}),
    ):
        item: Json = {"apiVersion": KUEUE.removeprefix("/apis/"), "kind": kind, "spec": spec}
        item["metadata"] = {"name": "bench"}
        retry(f"the {kind} to be accepted", partial(api.create, f"{KUEUE}/{kind.lower()}s", item))


def run_job(api: Api, gang: Gang, *, with_check: bool) -> Figures:
    grown = Moments(api, SETS, lambda each: each["spec"]["replicas"] == gang.nodes, 1)
    started = Moments(api, JOBS, lambda job: not job["spec"]["suspend"], 1)
    usable = Moments(api, "/api/v1/nodes", is_usable, gang.nodes)
    running = Moments(api, "/api/v1/namespaces/default/pods", is_running, gang.nodes)
    began = time.monotonic()
    api.create(JOBS, gang_job(gang))

    pods = running.all("pods running", 600 + gang.boot_seconds)
    last_node = max(usable.all("nodes usable", 60))
    figures = {
        "Job to the whole replica increase (s)": max(grown.all("increases", 60)) - began,
        "Last node ready to the Job's start (s)": max(started.all("Jobs started", 60)) - last_node,
        "Last node ready to the last pod running (s)": max(pods) - last_node,
        "GPU-seconds that pods waited for peers": GPUS_PER_NODE * sum(max(pods) - t for t in pods),
    }
    if with_check and min(pods) < last_node:
        raise BenchError("a pod ran before the last node was ready")
    return figures


def measure_gang(muster: Path, gang: Gang, *, with_check: bool) -> Figures:
    progress(f"A gang of {gang.nodes} nodes on {gang.present}, check: {with_check}")
    flags = ("--machines", "--nodes=0")
    with fresh_bed(muster, with_muster=True, flags=flags, settings=SETTINGS) as bed:
        bed.api.create(SETS, machine_set(gang))
        Moments(bed.api, "/api/v1/nodes", is_usable, gang.present).all("nodes usable", 600)
        target = ("-n", "openshift-machine-api", "machinesets.machine.openshift.io", "gpu")
        bed.kubectl("annotate", *target, "--overwrite", f"{BOOT_TIME}={gang.boot_seconds}s")
        checks = []
        if with_check:
            create_check(bed.api)
            checks = ["bench"]
        create_queue(bed.api, GPU, GPUS_PER_NODE * gang.nodes, checks)
        return run_job(bed.api, gang, with_check=with_check)
