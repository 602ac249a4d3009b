"""Placement by topology, with the real Job controller and kube-scheduler on simulated nodes."""

import json
import signal

import pytest

from harness import machines as m
from harness.cluster import condition, state
from harness.kinds import example, workload_of
from harness.manifests import (
    GPU,
    KUEUE,
    container,
    flavor,
    group,
    manifest,
    node,
    priority_class,
    queues,
)
from harness.waiting import consistently, eventually

pytestmark = pytest.mark.sandbox(
    machines=True,
    nodes=0,
    config={"integrations": {"frameworks": ["batch/job", "pod", "statefulset"]}},
    settings={"autoscaler": {"mode": "Beside"}},
)

HOST = "kubernetes.io/hostname"
IN_ONE_RACK = {"required-topology": "rack"}


@pytest.fixture(autouse=True)
def without_stateful_sets(cluster):
    yield
    cluster.kubectl("delete", "statefulsets", "--all", "--wait=false")


def topology(*levels):
    """The object and its name. Levels cannot change, so the name follows from them."""
    spec = {"levels": [{"nodeLabel": each} for each in levels]}
    name = "-".join(each.split("/")[-1] for each in levels)
    return manifest(KUEUE, "Topology", name, spec=spec), name


def set_up(cluster, *names, levels=("rack", HOST), **spec):
    """Nodes of 8 GPUs, of which r1-a is in the rack r1, under a queue with ample quota."""
    labels = [{m.POOL: "gpu", HOST: name, "rack": name.split("-")[0]} for name in names]
    item, name = topology(*levels)
    cluster.apply(
        [node(each[HOST], each) for each in labels],
        item,
        flavor(topologyName=name, nodeLabels={m.POOL: "gpu"}),
        queues(groups=[group(default={GPU: 100})], **spec),
    )
    m.await_usable(cluster, len(names))


def asking(item, wishes):
    marks = item["spec"]["template"]["metadata"].setdefault("annotations", {})
    marks |= {f"kueue.x-k8s.io/podset-{key}": value for key, value in wishes.items()}
    return item


def gang(name, pods, gpus=8, wishes=IN_ONE_RACK, **options):
    return asking(m.gang(name, pods, gpus=gpus, completionMode="Indexed", **options), wishes)


def running(cluster, prefix):
    """The node of each running pod, in the order of their indexes."""
    return [
        pod["spec"]["nodeName"]
        for pod in cluster.list("pods")
        if pod["metadata"]["name"].startswith(f"{prefix}-")
        and pod["status"]["phase"] == "Running"
        and "deletionTimestamp" not in pod["metadata"]
    ]


def fail(cluster, name):
    cluster.kubectl("annotate", "node", name, "sandbox.muster.dev/failed=true")


def test_ranks_follow_the_assignment_which_both_versions_show_and_a_restart_keeps(cluster):
    set_up(cluster, "r1-a", "r2-a", "r2-b")
    cluster.apply(gang("train", 4, gpus=4))
    eventually(lambda: running(cluster, "train"), ["r2-a", "r2-a", "r2-b", "r2-b"])
    name = cluster.workload("train")["metadata"]["name"]
    old = cluster.get("workloads.v1beta1.kueue.x-k8s.io", name)["status"]["admission"]
    assert old["podSetAssignments"][0]["topologyAssignment"] == {
        "levels": [HOST],
        "domains": [{"values": ["r2-a"], "count": 2}, {"values": ["r2-b"], "count": 2}],
    }
    cluster.apply(gang("next", 2))
    assert "needs 16 GPUs in one rack; the best, r1, has 8 free" in cluster.await_waiting("next")

    before = cluster.assignment("train")
    cluster.sandbox.signal("muster", signal.SIGKILL)
    cluster.sandbox.up()
    cluster.apply(gang("small", 1, wishes={}))
    eventually(lambda: running(cluster, "small"), ["r1-a"])
    assert (cluster.assignment("train"), cluster.started()) == (before, {"train", "small"})
    cluster.finish("train")
    eventually(lambda: running(cluster, "next"), ["r2-a", "r2-b"])


def test_a_node_is_not_promised_while_the_last_jobs_pod_stops_on_it(cluster):
    set_up(cluster, "r1-a")
    slow = {"simulate": {"termination-time": "1h"}, "pod": {"terminationGracePeriodSeconds": 3600}}
    cluster.apply(gang("first", 1, **slow))
    cluster.await_running("first")
    cluster.apply(gang("second", 1))
    cluster.await_waiting("second")
    name = cluster.workload("first")["metadata"]["name"]
    cluster.delete("job", "first")
    # Even once nothing is left that holds quota.
    eventually(lambda: "deletionTimestamp" in cluster.get("workload", name)["metadata"])
    cluster.patch("workload", name, {"metadata": {"finalizers": None}})
    consistently(cluster.started, set())
    cluster.kubectl("delete", "pods", "--all", "--force")
    eventually(lambda: running(cluster, "second"), ["r1-a"])


def test_preemption_frees_the_one_rack_that_can_hold_the_gang(cluster):
    set_up(cluster, "r1-a", "r2-a", "r2-b", preemption={"withinClusterQueue": "LowerPriority"})
    cluster.apply(priority_class("high", 10), gang("pair", 2))
    cluster.await_running("pair")
    cluster.apply(gang("single", 1))
    cluster.await_running("single")
    cluster.apply(gang("huge", 3, priority="high"))
    assert "even with nothing running" in cluster.await_waiting("huge")
    cluster.apply(gang("urgent", 2, priority="high"))
    eventually(lambda: running(cluster, "urgent"), ["r2-a", "r2-b"])
    assert cluster.started() == {"single", "urgent"}
    assert "schedulingGates" not in cluster.get("job", "pair")["spec"]["template"]["spec"]


def test_a_drained_node_is_replaced_and_a_failure_with_no_spare_evicts(cluster):
    set_up(cluster, "r1-a", "r1-b", "r1-c", "r2-a", "r2-b", "r2-c", "r2-d")
    cluster.apply(gang("train", 2))
    eventually(lambda: running(cluster, "train"), ["r1-a", "r1-b"])
    before = cluster.assignment("train")
    cluster.kubectl("cordon", "r1-a")
    consistently(lambda: cluster.assignment("train"), before, seconds=1)
    cluster.kubectl("drain", "r1-a")
    eventually(lambda: running(cluster, "train"), ["r1-c", "r1-b"])
    assert "schedulingStats" not in cluster.workload("train")["status"]

    cluster.kubectl("delete", "node", "r1-b")
    eventually(lambda: state(cluster.workload("train"), "Evicted"), ("True", "NodeFailures"))
    evicted = cluster.workload("train")
    assert evicted["status"]["unhealthyNodes"] == [{"name": "r1-b"}]
    assert "rack r1 has no room" in condition(evicted, "Evicted")["message"]
    cluster.kubectl("delete", "pods", "--field-selector=spec.nodeName=r1-b", "--force")
    eventually(lambda: running(cluster, "train"), ["r2-a", "r2-b"])
    assert "unhealthyNodes" not in cluster.workload("train")["status"]


def test_a_pod_that_is_pinned_to_a_node_which_then_fails_makes_way(cluster):
    set_up(cluster, "r1-a", "r1-b")
    cluster.sandbox.stop("kube-scheduler")
    cluster.apply(gang("train", 1))
    eventually(lambda: cluster.pods("train")[0]["spec"]["nodeSelector"][HOST], "r1-a")
    fail(cluster, "r1-a")
    eventually(lambda: [p["spec"]["nodeSelector"][HOST] for p in cluster.pods("train")], ["r1-b"])
    cluster.sandbox.start("kube-scheduler")
    eventually(lambda: running(cluster, "train"), ["r1-b"])


def test_a_stateful_sets_pods_get_their_racks_as_their_gate_is_lifted(cluster):
    set_up(cluster, "r1-a", "r1-b", "r2-a", "r2-b", levels=("rack",))
    item = example("statefulset")
    item["spec"] |= {"replicas": 4, "podManagementPolicy": "Parallel"}
    item["spec"]["template"]["spec"]["containers"] = [container(limits={GPU: 8})]
    cluster.apply(asking(item, {"slice-required-topology": "rack", "slice-size": "2"}))
    name = item["metadata"]["name"]
    eventually(lambda: [each[:2] for each in running(cluster, name)], ["r1", "r1", "r2", "r2"])
    [assignment] = workload_of(cluster, name)["status"]["admission"]["podSetAssignments"]
    assert assignment["topologyAssignment"]["levels"] == ["rack"]


def test_a_leader_shares_a_rack_with_its_workers_who_keep_their_order(cluster):
    def member(name, gpus, index):
        item = example("pod", called=name)
        item["spec"]["containers"] = [container(limits={GPU: gpus})]
        labels = {"pod-group-name": "serve", "pod-group-pod-index": str(index)}
        marks = {
            "pod-group-total-count": "3",
            "podset-required-topology": "rack",
            "podset-group-name": "model",
        }
        for field, values in (("labels", labels), ("annotations", marks)):
            item["metadata"].setdefault(field, {}).update(
                {f"kueue.x-k8s.io/{key}": value for key, value in values.items()}
            )
        return item

    # The workers alone would take the tighter rack.
    set_up(cluster, "r1-a", "r1-b", "r2-a", "r2-b", "r2-c")
    cluster.apply(member("serve-a", 8, 1), member("serve-b", 8, 0), member("serve-leader", 1, 2))
    eventually(lambda: running(cluster, "serve"), ["r2-b", "r2-a", "r2-c"])


def test_a_gang_is_placed_on_the_nodes_that_were_bought_for_it(cluster):
    item, name = topology("rack", HOST)
    behind_check = m.gang_queues(gpus=3)
    behind_check[0] = flavor(topologyName=name, nodeLabels={m.POOL: "gpu"})
    pool = m.machine_set(labels={"rack": "r1"}, simulate={"boot-time": "1h"})
    cluster.apply(item, pool, behind_check, gang("train", 3, gpus=1))
    assert cluster.assignment("train")["delayedTopologyRequest"] == "Pending"
    eventually(lambda: m.replicas(cluster, pool), 3)
    # A rack that suits as well and comes first, but was not booked.
    spare = [f"r0-{each}" for each in "abc"]
    cluster.apply([node(each, {m.POOL: "gpu", HOST: each, "rack": "r0"}, gpus=1) for each in spare])
    m.await_usable(cluster, 3)
    m.simulate(cluster, pool, boot_time="0s")
    eventually(lambda: len(set(running(cluster, "train")) - set(spare)), 3)
    assert cluster.assignment("train")["delayedTopologyRequest"] == "Ready"
    eventually(cluster.usage, {("default", GPU): "3"})


def test_bad_requests_and_unusable_nodes_are_named(cluster):
    set_up(cluster, "r1-a", "r1-b")
    both = gang("both", 1, wishes={"required-topology": "rack", "preferred-topology": "rack"})
    assert "podset-preferred-topology: cannot go with a required level" in cluster.refusal(both)
    cluster.kubectl("label", "node", "r1-a", "rack-")
    sick = [
        {
            "op": "add",
            "path": "/status/conditions/-",
            "value": {"type": "GPUHealthy", "status": "False"},
        }
    ]
    cluster.kubectl(
        "patch", "node", "r1-b", "--subresource=status", "--type=json", "-p", json.dumps(sick)
    )
    cluster.apply(gang("row", 1, wishes={"required-topology": "row"}), gang("train", 1))
    assert "asks for the level row, and the levels are rack" in cluster.await_waiting("row")
    assert "1 node (no label rack), 1 node (sick GPUs)" in cluster.await_waiting("train")
    cluster.kubectl("label", "node", "r1-a", "rack=r1")
    eventually(lambda: running(cluster, "train"), ["r1-a"])


def test_an_assignment_of_20000_nodes_is_stored_and_served_in_both_versions(cluster):
    pod_sets = [
        {"name": "main", "count": 20_000, "template": {"spec": {"containers": [container()]}}}
    ]
    cluster.apply(manifest(KUEUE, "Workload", "wide", spec={"podSets": pod_sets, "active": False}))
    names = [f"ip-10-{n // 250}-{n % 250}-7.eu-west-1.compute.internal" for n in range(20_000)]
    placed = {"levels": [HOST], "domains": [{"values": [each], "count": 1} for each in names]}
    admission = {
        "clusterQueue": "q",
        "podSetAssignments": [{"name": "main", "topologyAssignment": placed}],
    }
    old = "workloads.v1beta1.kueue.x-k8s.io"
    patched = cluster.kubectl(
        *(
            "patch",
            old,
            "wide",
            "--subresource=status",
            "--type=merge",
            "-ojson",
            "--patch-file=/dev/stdin",
        ),
        input=json.dumps({"status": {"admission": admission}}),
    )
    assert (
        json.loads(patched)["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"]
        == placed
    )
