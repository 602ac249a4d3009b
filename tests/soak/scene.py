"""The cluster under test: its configuration, queues, machines and services."""

from harness.kinds import definition, example
from harness.machines import (
    POOL,
    machine_deployment,
    machine_set,
    provisioning_check,
    provisioning_config,
)
from harness.manifests import (
    GPU,
    KUEUE,
    QUEUE_LABEL,
    container,
    flavor,
    group,
    manifest,
    priority_class,
    queues,
)
from tests.soak.stored import RACK

LEASE_SECONDS = 10
BOOT_LIMIT_SECONDS = 20
RACKED_NODES = [f"node-{number}" for number in range(1, 5)]
PLAIN_NODES = [f"node-{number}" for number in range(5, 12)]
MACHINE_SET = "/apis/machine.openshift.io/v1beta1/namespaces/gang/machinesets/gang"

SANDBOX = {
    "replicas": 2,
    "nodes": len(RACKED_NODES + PLAIN_NODES),
    "machines": True,
    "prometheus": True,
    "config": {
        "leaderElection": {
            "leaseDuration": f"{LEASE_SECONDS}s",
            "renewDeadline": "8s",
            "retryPeriod": "1s",
        },
        "integrations": {
            "frameworks": [
                "batch/job",
                "kubeflow.org/pytorchjob",
                "pod",
                "deployment",
                "statefulset",
            ]
        },
        "fairSharing": {
            "preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
        },
        "waitForPodsReady": {
            "timeout": "90s",
            "requeuingStrategy": {"backoffBaseSeconds": 1, "backoffMaxSeconds": 2},
        },
        "objectRetentionPolicies": {"workloads": {"afterDeactivatedByKueue": "1s"}},
    },
    "settings": {
        "metricsApi": {"enabled": True},
        "audit": {"interval": "2s", "grace": "5s", "idleWindow": "8s", "maxReclaimsPerHour": 9999},
        "autoscaler": {
            "mode": "Full",
            "refusalTime": "10s",
            "provisionTime": "60s",
            "bookingTime": "30s",
            "repairTime": "20s",
            "groupBackoff": "2s",
            "drainTime": "10s",
            "policy": {
                "maxNodeProvisionTime": f"{BOOT_LIMIT_SECONDS}s",
                "scaleDown": {
                    "enabled": True,
                    "delayAfterAdd": "1s",
                    "delayAfterDelete": "1s",
                    "delayAfterFailure": "1s",
                    "unneededTime": "2s",
                },
            },
        },
    },
}


def team(name, flavor_name, quota, marks=None, **spec):
    """A namespace with a LocalQueue and a ClusterQueue, all of one name."""
    groups = [group(**{flavor_name: {GPU: quota}})]
    own = {f"muster.dev/{key}": value for key, value in (marks or {}).items()}
    items = [
        manifest("v1", "Namespace", name),
        *queues(name, groups=groups, annotations=own, **spec),
    ]
    return [(name, item) for item in items]


def sharing_team(name, weight, **quota):
    preemption = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}
    quota = {"nominalQuota": 12, **quota}
    share = {"weight": weight}
    return team(
        name, "plain", quota, cohortName="research", preemption=preemption, fairSharing=share
    )


def foundations():
    """Each with its namespace, in the order in which they are made."""
    levels = [{"nodeLabel": label} for label in (RACK, "kubernetes.io/hostname")]
    retries = {"backoffLimitCount": 1000, "backoffBaseSeconds": 1, "backoffMaxSeconds": 2}
    shared = [
        definition(example("pytorchjob")),
        manifest(KUEUE, "Topology", "racks", spec={"levels": levels}),
        flavor("racks", nodeLabels={POOL: "racks"}, topologyName="racks"),
        *(flavor(name, nodeLabels={POOL: name}) for name in ("plain", "gang", "serving")),
        priority_class("high", 100),
        provisioning_config(retryStrategy=retries),
        provisioning_check(),
    ]
    reclaim = {"stray-after": "6s", "idle-after": "8s", "notice": "1s"}
    reclaim |= {"action": "Deactivate", "when": "Always"}
    return [
        *((None, item) for item in shared),
        *sharing_team("vision", 2, borrowingLimit=10),
        *sharing_team("speech", 1, lendingLimit=4),
        *sharing_team("robotics", 1),
        *team("backfill", "plain", 6, {"backfill": "true"}, queueingStrategy="StrictFIFO"),
        *team("notebooks", "plain", 6, {f"reclaim-{key}": it for key, it in reclaim.items()}),
        *team("training", "racks", 32, preemption={"withinClusterQueue": "LowerPriority"}),
        *team("gang", "gang", 10, admissionChecksStrategy={"admissionChecks": [{"name": "nodes"}]}),
        *team("serving", "serving", 3),
        ("gang", machine_set("gang", gpus=2, size=(0, 6))),
        ("serving", machine_deployment("serving", gpus=2, size=(0, 3))),
    ]


def service(kind, name, queue, replicas):
    pod = {"containers": [container(limits={GPU: 1})], "terminationGracePeriodSeconds": 5}
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return queue, manifest("apps/v1", kind, name, {QUEUE_LABEL: queue}, spec=spec)


def services():
    """What runs from the start to the end."""
    target = {"type": "AverageValue", "averageValue": "40"}
    load = {"metric": {"name": "DCGM_FI_DEV_GPU_UTIL"}, "target": target}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "inference"},
        "maxReplicas": 4,
        "metrics": [{"type": "Pods", "pods": load}],
        "behavior": {"scaleDown": {"stabilizationWindowSeconds": 0}},
    }
    return [
        service("Deployment", "inference", "serving", 1),
        service("StatefulSet", "database", "speech", 2),
        ("serving", manifest("autoscaling/v2", "HorizontalPodAutoscaler", "inference", spec=spec)),
    ]
