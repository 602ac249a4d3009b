"""Who starts, on which flavor and in which order."""

import time

import pytest

from harness.manifests import (
    GPU,
    container,
    flavor,
    group,
    job,
    manifest,
    node,
    priority_class,
    queues,
)
from harness.waiting import consistently, eventually


def asking(name, requests, **pod):
    return job(name, pod={"containers": [container(requests=requests)], **pod})


def test_a_flavor_steers_pods_to_its_nodes_and_tolerates_their_taint(cluster):
    taint = {"key": "spot", "value": "true", "effect": "NoSchedule"}
    cluster.apply(
        node("spot-1", {"pool": "spot"}, [taint]),
        flavor(nodeLabels={"pool": "spot"}, tolerations=[taint]),
        queues(),
        job("a"),
    )
    cluster.await_running("a")
    [pod] = cluster.pods("a")
    assert pod["spec"]["nodeName"] == "spot-1"
    assert pod["metadata"]["labels"]["kueue.x-k8s.io/cluster-queue-name"] == "queue"


def test_a_job_gets_the_first_flavor_whose_taints_and_labels_it_accepts(cluster):
    taint = {"key": "spot", "effect": "NoSchedule"}
    on_second = {"kubernetes.io/hostname": "node-2"}
    terms = [
        {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
        for key, value in on_second.items()
    ]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    cluster.apply(
        flavor("spot", nodeTaints=[taint]),
        flavor("first", nodeLabels={"kubernetes.io/hostname": "node-1"}),
        flavor("second", nodeLabels=on_second),
        queues(groups=[group(spot={"cpu": 9}, first={"cpu": 9}, second={"cpu": 9})]),
        job("tolerant", pod={"tolerations": [{**taint, "operator": "Exists"}]}),
        job("plain"),
        job("selector", pod={"nodeSelector": on_second}),
        job("affinity", pod={"affinity": {"nodeAffinity": required}}),
    )
    expected = {"tolerant": "spot", "plain": "first", "selector": "second", "affinity": "second"}
    assert {name: cluster.assignment(name)["flavors"]["cpu"] for name in expected} == expected


def test_each_resource_group_picks_its_own_flavor(cluster):
    groups = [group(default={"cpu": 4}), group(a100={GPU: 1}, h100={GPU: 4})]
    main = container(requests={"cpu": 1}, limits={GPU: 2})
    cluster.apply(flavor(), flavor("a100"), flavor("h100"), queues(groups=groups))
    cluster.apply(job("a", pod={"containers": [main]}), asking("uncovered", {"memory": "1Gi"}))
    assert cluster.assignment("a")["flavors"] == {"cpu": "default", GPU: "h100"}
    assert "memory" in cluster.await_waiting("uncovered")


@pytest.mark.parametrize(
    ("borrower", "lender", "most"),
    [({}, {}, 6), ({"borrowingLimit": 1}, {}, 3), ({}, {"lendingLimit": 2}, 4)],
    ids=["no limit", "borrowingLimit", "lendingLimit"],
)
def test_a_queue_borrows_from_its_cohort_up_to_the_limits(cluster, borrower, lender, most):
    def member(name, quota, limits):
        groups = [group(default={"cpu": {"nominalQuota": quota, **limits}})]
        return queues(name, groups=groups, cohortName="lab")

    cluster.apply(flavor(), member("lender", 4, lender), member("queue", 2, borrower))
    cluster.apply(job("most", cpu=most))
    cluster.await_running("most")
    cluster.apply(job("more", cpu="1m"))
    cluster.await_waiting("more")
    eventually(
        lambda: cluster.get("clusterqueue", "queue")["status"]["flavorsUsage"][0]["resources"],
        [{"name": "cpu", "total": str(most), "borrowed": str(most - 2)}],
    )


@pytest.mark.parametrize("strategy", ["BestEffortFIFO", "StrictFIFO"])
def test_only_best_effort_lets_a_small_job_pass_a_blocked_one(cluster, strategy):
    cluster.apply(flavor(), queues(cpu=4, queueingStrategy=strategy), job("first", cpu=2))
    cluster.await_running("first")
    cluster.apply(job("big", cpu=3))
    cluster.await_waiting("big")
    time.sleep(1)  # Age is kept in whole seconds.
    cluster.apply(job("small", cpu=1))
    if strategy == "StrictFIFO":
        assert cluster.await_waiting("small")
    else:
        eventually(cluster.started, {"first", "small"})
    cluster.finish("first")
    eventually(cluster.started, {"big", "small"})


def test_jobs_start_by_priority_from_either_kind_of_class(cluster):
    cluster.apply(
        flavor(),
        queues(cpu=0),
        priority_class("urgent", 1000),
        priority_class("idle", -5),
        manifest("scheduling.k8s.io/v1", "PriorityClass", "pods", value=100),
    )
    cluster.apply(
        job("label-wins", priority="idle", pod={"priorityClassName": "pods"}),
        job("none"),
        job("pod-class", pod={"priorityClassName": "pods"}),
        job("urgent", priority="urgent"),
    )
    order = {"urgent": 1000, "pod-class": 100, "none": 0, "label-wins": -5}
    assert {name: cluster.workload(name)["spec"]["priority"] for name in order} == order
    for room in range(1, 4):
        cluster.apply(queues(cpu=room))
        eventually(cluster.started, set(list(order)[:room]))


def test_a_namespace_selector_holds_a_job_until_its_namespace_matches(cluster):
    cluster.apply(flavor(), queues(namespaceSelector={"matchLabels": {"team": "a"}}), job("a"))
    assert "namespace" in cluster.await_waiting("a").lower()
    cluster.kubectl("label", "namespace", cluster.namespace, "team=a")
    cluster.await_running("a")


def test_requests_count_as_the_scheduler_counts_them(cluster):
    def init(name, cpu, **fields):
        return container(name, requests={"cpu": cpu}, **fields)

    sidecar = init("sidecar", 2, restartPolicy="Always")
    overhead = {"podFixed": {"cpu": "250m"}}
    cases = {
        "limit-only": ({"containers": [container(limits={"cpu": 3})]}, "3"),
        "init": ({"initContainers": [init("a", 5), init("b", 2)]}, "5"),
        "sidecar": ({"initContainers": [sidecar]}, "3"),
        "init-after-sidecar": ({"initContainers": [sidecar, init("a", 4)]}, "6"),
        "overhead": ({"runtimeClassName": "vm"}, "1250m"),
    }
    cluster.apply(
        manifest("node.k8s.io/v1", "RuntimeClass", "vm", handler="vm", overhead=overhead),
        flavor(),
        queues(cpu=100),
    )
    cluster.apply([job(name, pod=pod) for name, (pod, _) in cases.items()], job("gang", 2, pods=4))
    expected = {name: cpu for name, (_, cpu) in cases.items()} | {"gang": "8"}
    assert {name: cluster.assignment(name)["resourceUsage"]["cpu"] for name in expected} == expected


def test_a_limit_range_fills_in_requests_and_its_deletion_wakes_what_it_held_back(cluster):
    limits = [{"type": "Container", "defaultRequest": {"cpu": "500m"}, "max": {"cpu": "2"}}]
    cluster.apply(
        manifest("v1", "LimitRange", "range", spec={"limits": limits}), flavor(), queues()
    )
    large = container(requests={"cpu": 3}, limits={"cpu": 3})
    cluster.apply(asking("bare", {}), job("large", pod={"containers": [large]}))
    assert cluster.assignment("bare")["resourceUsage"] == {"cpu": "500m"}
    assert "LimitRange" in cluster.await_waiting("large")
    cluster.delete("limitrange", "range")
    cluster.await_running("large")


def test_a_request_too_large_to_count_waits_and_does_not_wrap(cluster):
    cluster.apply(flavor(), queues(), job("huge", cpu="4611686018427387904", pods=4), job("small"))
    cluster.await_waiting("huge")
    cluster.await_running("small")
    consistently(cluster.started, {"small"}, seconds=1)
