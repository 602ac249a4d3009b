"""`muster adopt`: what runs outside any queue comes under quota, and no pod stops."""

import json

import pytest

from harness.cluster import is_true, state
from harness.kinds import EVERY_KIND
from harness.manifests import (
    QUEUE_LABEL,
    flavor,
    group,
    job,
    manifest,
    pod_spec,
    priority_class,
    queues,
)
from harness.switching import HOST, command, doctor, on_one_node, placing_queues, running_pods
from harness.waiting import consistently, eventually

pytestmark = pytest.mark.sandbox(**EVERY_KIND)


def adopt(cluster, *flags, queue="queue", code=0):
    flags = ("-n", cluster.namespace, f"--queue={queue}", "-ojson", *flags)
    return {
        each["name"]: each
        for each in json.loads(command(cluster, "adopt", *flags, code=code).stdout)["items"]
    }


def actions(plan):
    return {name: each["action"] for name, each in plan.items()}


def test_a_job_and_a_pod_are_charged_on_the_flavor_of_their_nodes_and_can_be_preempted(cluster):
    def on(node):
        return {"kubernetes.io/hostname": node}

    quota = group(one={"cpu": 3}, two={"cpu": 3})
    cluster.apply(flavor("one", nodeLabels=on("node-1")), flavor("two", nodeLabels=on("node-2")))
    cluster.apply(queues(groups=[quota], preemption={"withinClusterQueue": "LowerPriority"}))
    cluster.apply(job("old", queue=None, pods=2, pod={"nodeSelector": on("node-2")}))
    cluster.apply(manifest("v1", "Pod", "lone", spec=pod_spec(nodeName="node-2")))
    cluster.apply(job("astray", queue=None, pod={"nodeSelector": on("node-3")}))
    pods = eventually(lambda: len(found := running_pods(cluster)) == 4 and found)
    eventually(lambda: is_true(cluster.get("localqueue", "queue"), "Active"))

    plan = adopt(cluster)
    assert actions(plan) == {"old": "Adopt", "lone": "Adopt", "astray": "Skip"}
    assert plan["old"]["charge"] == {"two": {"cpu": "2"}}
    assert "no flavor" in plan["astray"]["note"]
    assert cluster.list("workloads") == []

    assert actions(adopt(cluster, "--yes")) == {
        "old": "Adopted",
        "lone": "Adopted",
        "astray": "Skip",
    }
    eventually(cluster.usage, {("two", "cpu"): "3"})
    assert list(adopt(cluster)) == ["astray"]
    cluster.sandbox.command("restart", "muster")
    cluster.apply(job("late", cpu=4))
    cluster.await_waiting("late")
    consistently(lambda: running_pods(cluster), pods)

    cluster.apply(priority_class("high", 9))
    cluster.apply(job("urgent", cpu=3, priority="high", pod={"nodeSelector": on("node-2")}))
    eventually(cluster.started, {"astray", "urgent"})
    assert state(cluster.workload("old"), "Evicted") == ("True", "Preempted")
    eventually(lambda: len(running_pods(cluster) & pods), 1)
    cluster.finish("urgent")
    cluster.await_running("old")


def test_what_does_not_fit_is_left_alone_unless_asked_for(cluster):
    check = manifest(
        "kueue.x-k8s.io/v1beta2", "AdmissionCheck", "budget", spec={"controllerName": "a"}
    )
    checked = {"admissionChecks": [{"name": "budget"}]}
    cluster.apply(
        flavor(), check, queues(cpu=1, admissionChecksStrategy=checked), job("big", 2, queue=None)
    )
    active = {
        "type": "Active",
        "status": "True",
        "reason": "Up",
        "message": "",
        "lastTransitionTime": "2020-01-01T00:00:00Z",
    }
    cluster.patch(
        "admissioncheck", "budget", {"status": {"conditions": [active]}}, "--subresource=status"
    )
    cluster.await_running("big")
    eventually(lambda: "--over-quota" in adopt(cluster, "--yes")["big"]["note"])
    assert "no LocalQueue" in command(cluster, "adopt", "-n", cluster.namespace).stdout
    assert "job/none does not run" in command(cluster, "adopt", "job/none", code=1).stderr
    command(cluster, "adopt", "--queue=No Name", code=2)

    assert adopt(cluster, "job/big", "--over-quota", "--yes")["big"]["note"] == "over quota"
    eventually(cluster.usage, {("default", "cpu"): "2"})
    cluster.finish("big")
    eventually(cluster.usage, {})


def test_under_a_topology_a_job_keeps_its_node_until_a_preemptor_needs_it(cluster):
    cpus = int(cluster.get("node", "node-1")["status"]["allocatable"]["cpu"])
    whole_node = {"cpu": cpus, "pod": {"nodeSelector": {HOST: "node-1"}}}
    cluster.apply(placing_queues(9 * cpus, preemption={"withinClusterQueue": "LowerPriority"}))
    cluster.apply(on_one_node("old", queue=None, **whole_node), priority_class("high", 9))
    pods = eventually(lambda: running_pods(cluster))
    eventually(lambda: actions(adopt(cluster, "--yes", queue="placed")), {"old": "Adopted"})
    cluster.apply(on_one_node("late", **whole_node))
    assert "no room" in cluster.await_waiting("late")
    assert running_pods(cluster) == pods
    assert doctor(cluster)["Support"].startswith("OK")
    cluster.sandbox.command("restart", "muster")
    cluster.apply(on_one_node("urgent", priority="high", **whole_node))
    cluster.await_running("urgent")
    assert state(cluster.workload("old"), "Evicted") == ("True", "Preempted")


def test_the_mark_alone_gets_nothing_past_the_queue(cluster):
    cluster.apply(flavor(), queues(cpu=1), job("marked", 2, queue=None))
    cluster.await_running("marked")
    marks = {"labels": {QUEUE_LABEL: "queue"}, "annotations": {"muster.dev/adopted": "true"}}
    cluster.patch("job", "marked", {"metadata": marks})
    cluster.await_waiting("marked")
