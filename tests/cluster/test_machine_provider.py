"""The sandbox's machine provider, on which the autoscaler's tests rest."""

import pytest

from harness.machines import (
    POOL,
    await_usable,
    cluster_api_machine_set,
    current,
    kind_of,
    machine_deployment,
    machine_set,
    machines,
    machines_made,
    nodes,
    scaling,
    simulate,
)
from harness.manifests import GPU
from harness.waiting import eventually

pytestmark = scaling("Beside")


@pytest.mark.parametrize("build", [machine_set, machine_deployment, cluster_api_machine_set])
def test_replicas_make_nodes_and_the_marked_machine_goes_first(cluster, build):
    taint = {"key": "gpu", "value": "yes", "effect": "NoSchedule"}
    gpu = build(labels={"zone": "a"}, taints=[taint], gpus=4, simulate={"boot-time": "0s"})
    cluster.apply(gpu)
    cluster.kubectl("scale", kind_of(gpu), "gpu", "--replicas=3")
    await_usable(cluster, 3)
    oldest, *others = sorted(nodes(cluster))
    node = nodes(cluster)[oldest]
    assert node["metadata"]["labels"].items() >= {"zone": "a", POOL: "gpu"}.items()
    assert node["spec"]["taints"] == [taint]
    assert node["status"]["allocatable"].items() >= {"cpu": "8", GPU: "4"}.items()

    api = gpu["apiVersion"].split("/")[0]
    machine = cluster.get(f"machines.{api}", oldest)
    assert machine["spec"]["providerID"] == node["spec"]["providerID"]
    cluster.kubectl("annotate", f"machines.{api}", oldest, f"{api}/delete-machine=yes")
    cluster.kubectl("scale", kind_of(gpu), "gpu", "--replicas=2")
    eventually(lambda: machines(cluster), dict.fromkeys(others, "Running"))
    assert sorted(nodes(cluster)) == others
    assert machines_made(cluster, gpu) == 3


def test_machines_fail_hang_run_out_and_get_their_gpus_late(cluster):
    faults = {"boot-time": "0s", "gpu-delay": "1h", "fail": 1, "hang": 2, "stock": 2}
    gpu = machine_set(replicas=4, size=None, simulate=faults)
    cluster.apply(gpu, machine_set("typo", replicas=1, size=None, simulate={"boot-time": "soon"}))
    phases = {"gpu-1": "Failed", "gpu-2": "Provisioning", "gpu-3": "Running", "gpu-4": "Failed"}
    eventually(lambda: machines(cluster), phases | {"typo-1": "Failed"})
    for name, cause in {"gpu-4": "out of stock", "typo-1": "boot-time"}.items():
        assert cause in cluster.get("machines.machine.openshift.io", name)["status"]["errorMessage"]

    await_usable(cluster, 1)
    assert GPU not in nodes(cluster)["gpu-3"]["status"]["allocatable"]
    simulate(cluster, gpu, gpu_delay="1ms")
    eventually(lambda: nodes(cluster)["gpu-3"]["status"]["allocatable"][GPU], "1")


def test_a_new_template_rolls_out_as_its_machines_come_to_run(cluster):
    gpu = machine_deployment(replicas=1, simulate={"boot-time": "0s"})
    cluster.apply(gpu)
    await_usable(cluster, 1)
    [old] = machines(cluster)
    simulate(cluster, gpu, boot_time="1h")
    cluster.patch(kind_of(gpu), "gpu", {"spec": {"template": {"spec": {"version": "v2"}}}})
    eventually(lambda: set(machines(cluster).values()), {"Provisioning", "Running"})
    eventually(lambda: current(cluster, gpu)["status"]["replicas"], 2)
    simulate(cluster, gpu, boot_time="0s")
    eventually(lambda: list(machines(cluster).values()), ["Running"])
    assert old not in machines(cluster)
