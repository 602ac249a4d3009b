"""Ten workers land on room for eight: examples/gang in both modes and on both machine APIs."""

import pytest

from harness.cluster import is_true
from harness.machines import (
    await_usable,
    check_of,
    example,
    machine_deployment,
    machine_set,
    machines,
    machines_made,
    nodes,
    replicas,
    scaling,
    simulate,
)
from harness.waiting import consistently, eventually

SHIELD = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
MODES = [pytest.param(mode, marks=scaling(mode)) for mode in ("Full", "Beside")]


def shielded(cluster):
    return sum(
        SHIELD in each["metadata"].get("annotations", {}) for each in nodes(cluster).values()
    )


@pytest.mark.parametrize("api", ["OpenShift", "ClusterAPI"])
@pytest.mark.parametrize("mode", MODES)
def test_ten_workers_on_room_for_eight_start_together(cluster, mode, api):
    limits, bounds = example("gang/autoscaler.yaml")
    options = {"replicas": 8, "labels": {"cluster-api/accelerator": "nvidia-l4"}}
    options["simulate"] = {"boot-time": "0s"}
    if api == "OpenShift":
        gpu = machine_set(size=None, **options)
        cluster.apply(bounds)
    else:
        gpu = machine_deployment(size=(8, 12), **options)
    cluster.apply(gpu, limits, example("gang/queues.yaml"))
    await_usable(cluster, 8)

    def progress():
        return check_of(cluster.workload("train"))["message"]

    simulate(cluster, gpu, gpu_delay="1h")
    [train] = example("gang/job.yaml")
    train["spec"]["template"]["spec"]["containers"][0]["command"] = ["sleep", "infinity"]
    cluster.apply(train)
    await_usable(cluster, 10)
    eventually(lambda: progress().startswith("8 of 10 nodes ready"))
    consistently(lambda: cluster.pods("train"), [], seconds=1)
    assert shielded(cluster) == 10

    simulate(cluster, gpu, gpu_delay="0s")
    eventually(lambda: [pod["status"]["phase"] for pod in cluster.pods("train")], ["Running"] * 10)
    assert {pod["spec"]["nodeName"] for pod in cluster.pods("train")} == set(nodes(cluster))
    cluster.finish("train")
    eventually(lambda: is_true(cluster.workload("train"), "Finished"))
    eventually(lambda: cluster.list("provreqs"), [])

    eventually(lambda: shielded(cluster), 0)
    eventually(lambda: (len(machines(cluster)), len(nodes(cluster))), (8, 8))
    assert (replicas(cluster, gpu), machines_made(cluster, gpu)) == (8, 10)
    refused = [each for each in cluster.sandbox.writes() if each["responseStatus"]["code"] == 403]
    assert refused == []
