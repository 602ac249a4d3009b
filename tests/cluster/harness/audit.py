"""`muster audit` and `muster reclaim` as a user runs them, and what they are tried on."""

import json

import pytest

from harness.manifests import GPU, container, flavor, group, job, manifest, queues, workload
from harness.sandbox import muster

QUICK = {"interval": "1s", "grace": "1s", "idleWindow": "8s"}
AUDITED = pytest.mark.sandbox(prometheus=True, settings={"audit": QUICK})
ACCOUNTED = pytest.mark.sandbox(
    prometheus=True,
    nodes=2,
    config={
        "leaderElection": {"leaseDuration": "6s", "renewDeadline": "4s", "retryPeriod": "1s"},
        "metrics": {"enableClusterQueueResources": True},
    },
    settings={"audit": QUICK, "usage": {"interval": "2s", "labels": ["project"]}},
)
NOWHERE = {"nodeSelector": {"no": "such-node"}}
UNUSED = {"gpu-utilization": "0"}


def gpu_queues(gpus, **options):
    return [flavor(), *queues(groups=[group(default={GPU: gpus})], **options)]


def gpu_spec(gpus):
    return {"restartPolicy": "Never", "containers": [container(limits={GPU: gpus})]}


def gpu_job(name, gpus=1, pod=None, **options):
    return job(name, pod=gpu_spec(gpus) | (pod or {}), **options)


def gpu_pod(name, gpus=1):
    return manifest("v1", "Pod", name, spec=gpu_spec(gpus))


def gpu_workload(name, gpus=1, **metadata):
    made = workload(name)
    made["spec"]["podSets"][0]["template"]["spec"] = gpu_spec(gpus)
    made["metadata"] |= metadata
    return made


def command(cluster, *arguments, kubeconfig=None, **options):
    scope = [] if "-A" in arguments else ["-n", cluster.namespace]
    access = ["--kubeconfig", kubeconfig or cluster.sandbox.kubeconfig]
    return muster(*arguments, *scope, *access, **options)


def audit(cluster, *flags, **options):
    return json.loads(command(cluster, "audit", "-ojson", *flags, **options).stdout)


def by_name(report):
    """The Workloads of a report, each under its owner's name if it has one."""
    return {each["owner"]["name"] or each["name"]: each for each in report["workloads"]}


def states(report):
    """None stands for no verdict."""
    return {
        name: each["state"] if each["judged"] else None for name, each in by_name(report).items()
    }
