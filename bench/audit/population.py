"""A made-up cluster. Of every 40 Workloads, 25 run 4 pods each, 1 is stray and 10 wait."""

import json
import uuid
from collections.abc import Iterator
from pathlib import Path

from bench.cluster.api import Json

NAMESPACES = [f"team-{number}" for number in range(100)]
PODS_EACH = 4
THEN = "2020-01-01T00:00:00Z"
GPU = "nvidia.com/gpu"


def state_of(index: int) -> str:
    place = index % 40
    return (
        "Running"
        if place < 25
        else "Stray"
        if place == 25
        else "Waiting"
        if place < 36
        else "Finished"
    )


def uid_of(name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, name))


def metadata_of(name: str, index: int) -> Json:
    job = f"train-{index}"
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": job, "uid": uid_of(job)}
    return {
        "creationTimestamp": THEN,
        "name": name,
        "namespace": NAMESPACES[index % len(NAMESPACES)],
        "ownerReferences": [owner | {"controller": True}],
        "uid": uid_of(name),
    }


def spec_of(index: int) -> Json:
    amounts = {"cpu": "8", "memory": "64Gi", GPU: "2"}
    container = {
        "command": ["python", "train.py", f"--run={index}", "--epochs=90"],
        "env": [{"name": f"SETTING_{each}", "value": f"{index}-{each}"} for each in range(8)],
        "image": "registry.example.com/research/trainer:2.4.1",
        "name": "main",
        "resources": {"limits": amounts, "requests": amounts},
        "volumeMounts": [{"mountPath": "/dev/shm", "name": "shm"}],
    }
    return {
        "containers": [container],
        "restartPolicy": "Never",
        "tolerations": [{"effect": "NoSchedule", "key": GPU, "operator": "Exists"}],
        "volumes": [{"emptyDir": {"medium": "Memory"}, "name": "shm"}],
    }


def conditions(*kinds: str, status: str = "True", reason: str = "") -> list[Json]:
    common = {"lastTransitionTime": THEN, "message": "", "status": status}
    return [common | {"reason": reason or kind, "type": kind} for kind in kinds]


def workloads(count: int) -> Iterator[Json]:
    usage = {"cpu": "32", "memory": "256Gi", GPU: "8"}
    share = {"count": PODS_EACH, "flavors": dict.fromkeys(usage, "a100"), "name": "main"}
    admission = {"clusterQueue": "gpus", "podSetAssignments": [share | {"resourceUsage": usage}]}
    for index in range(count):
        finished = ["Finished"] if state_of(index) == "Finished" else []
        status: Json = {
            "admission": admission,
            "conditions": conditions("QuotaReserved", "Admitted", *finished),
        }
        if state_of(index) == "Waiting":
            status = {"conditions": conditions("QuotaReserved", status="False", reason="Pending")}
        pod_set = {"count": PODS_EACH, "name": "main", "template": {"spec": spec_of(index)}}
        yield {
            "apiVersion": "kueue.x-k8s.io/v1beta2",
            "kind": "Workload",
            "metadata": metadata_of(f"job-train-{index}", index),
            "spec": {"active": True, "podSets": [pod_set], "queueName": "gpus"},
            "status": status,
        }


def jobs(count: int) -> Iterator[Json]:
    """The owners of `count` Workloads."""
    for index in range(count):
        metadata = metadata_of(f"train-{index}", index)
        del metadata["ownerReferences"]
        spec = {"parallelism": PODS_EACH, "template": {"spec": spec_of(index)}}
        yield {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}


def pods(count: int) -> Iterator[Json]:
    """Those of `count` Workloads."""
    container = {
        "image": "trainer",
        "imageID": "",
        "name": "main",
        "ready": True,
        "restartCount": 0,
    }
    status = {
        "conditions": conditions("Initialized", "Ready", "ContainersReady", "PodScheduled"),
        "containerStatuses": [container | {"state": {"running": {"startedAt": THEN}}}],
        "phase": "Running",
    }
    for index in range(count):
        marks = {
            "annotations": {"kueue.x-k8s.io/workload": f"job-train-{index}"},
            "labels": {"job-name": f"train-{index}", "kueue.x-k8s.io/podset": "main"},
        }
        for rank in range(PODS_EACH if state_of(index) == "Running" else 0):
            yield {
                "apiVersion": "v1",
                "kind": "Pod",
                "metadata": marks | metadata_of(f"train-{index}-{rank}", index),
                "spec": spec_of(index) | {"nodeName": f"node-{index}"},
                "status": status,
            }


def dump(objects: Iterator[Json], path: Path) -> None:
    """As `kubectl get -o json` prints them."""
    with path.open("w") as file:
        file.write('{\n    "apiVersion": "v1",\n    "items": [')
        for position, item in enumerate(objects):
            text = "\n" + json.dumps(item, indent=4)
            file.write(("," if position else "") + text.replace("\n", "\n        "))
        file.write('\n    ],\n    "kind": "List"\n}\n')
