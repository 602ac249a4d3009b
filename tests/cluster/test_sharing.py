"""Teams borrow, reclaim and preempt, with real Jobs."""

import time

import pytest

from harness.cluster import condition, state
from harness.manifests import (
    KUEUE,
    cluster_queue,
    flavor,
    group,
    job,
    local_queue,
    manifest,
    priority_class,
    queues,
)
from harness.scraper import Scraper
from harness.waiting import consistently, eventually

SLOW_TO_STOP = {
    "simulate": {"termination-time": "1h"},
    "pod": {"terminationGracePeriodSeconds": 600},
}
CLASSES = [priority_class("low", 1), priority_class("mid", 5), priority_class("high", 9)]
WITHIN = {"withinClusterQueue": "LowerPriority"}
RECLAIM = {"reclaimWithinCohort": "Any"}

fair = pytest.mark.sandbox(
    config={
        "fairSharing": {
            "preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
        },
        "admissionFairSharing": {"usageHalfLifeTime": "60s", "usageSamplingInterval": "1s"},
    }
)


def cohort(name, cpu=None, **spec):
    if cpu is not None:
        spec["resourceGroups"] = [group(default={"cpu": cpu})]
    return manifest(KUEUE, "Cohort", name, spec=spec)


def evictions(cluster):
    """How often each Job that ever was evicted has been."""
    counts = {
        each["metadata"]["ownerReferences"][0]["name"]: sum(
            entry["count"]
            for entry in each.get("status", {}).get("schedulingStats", {}).get("evictions", [])
        )
        for each in cluster.list("workloads")
    }
    return {name: count for name, count in counts.items() if count}


def test_quota_at_every_level_of_a_tree_and_live_edits_leave_a_fresh_starts_ledger(cluster):
    def statuses():
        return [each["status"] for each in cluster.list("clusterqueues,localqueues")]

    cluster.apply(flavor(), cohort("company", 2), cohort("lab", 1, parentName="company"))
    cluster.apply(queues(cpu=1, cohortName="lab"), [job(name) for name in "abcde"])
    eventually(cluster.started, set("abcd"))
    cluster.await_waiting("e")

    cluster.apply(cluster_queue(cpu=0, cohortName="elsewhere"), cohort("elsewhere", 4))
    cluster.finish("a")
    eventually(cluster.started, set("bcde"))
    cluster.apply(cohort("elsewhere", 1), job("f"))
    cluster.finish("b")
    cluster.await_waiting("f")
    eventually(cluster.usage, {("default", "cpu"): "3"})
    eventually(lambda: [each["pendingWorkloads"] for each in statuses()], [1, 1])
    eventually(lambda: [each["admittedWorkloads"] for each in statuses()], [3, 3])

    before = statuses()
    cluster.sandbox.command("restart", "muster")
    cluster.apply(job("lost", queue="missing"))
    cluster.await_waiting("lost", "Inadmissible")
    consistently(statuses, before, seconds=1)


def test_a_cycle_of_cohorts_admits_nothing_until_it_is_broken(cluster):
    cluster.apply(flavor(), cohort("a", parentName="b"), cohort("b", parentName="a"))
    cluster.apply(
        queues(cohortName="a"), queues("apart"), job("caught"), job("free", queue="apart")
    )
    assert "cycle" in cluster.await_waiting("caught", "Inadmissible")
    cluster.await_running("free")
    cluster.patch("cohort", "b", {"spec": {"parentName": None}})
    cluster.await_running("caught")


def test_a_higher_priority_takes_the_fewest_and_lowest_victims_who_come_back(cluster):
    cluster.apply(flavor(), CLASSES, queues(cpu=4, preemption=WITHIN))
    cluster.apply(job("small", 1, priority="low"), job("big", 2, priority="mid"))
    cluster.apply(job("peer", 1, priority="high"))
    cluster.await_running("small", "big", "peer")
    cluster.apply(job("urgent", 2, priority="high"))
    eventually(cluster.started, {"small", "peer", "urgent"})
    victim = cluster.workload("big")
    assert state(victim, "Preempted") == ("True", "InClusterQueue")
    assert state(victim, "Requeued") == ("True", "Preempted")
    eventually(lambda: "Preempted" in cluster.events("Workload", victim["metadata"]["name"]))
    preemptor = cluster.workload("urgent")["metadata"]["name"]
    eventually(lambda: "PreemptedWorkload" in cluster.events("Workload", preemptor))

    cluster.finish("urgent")
    cluster.await_running("big")
    assert evictions(cluster) == {"big": 1}


def test_a_queue_takes_back_what_it_lent_whatever_the_priority_and_no_more(cluster):
    cluster.apply(flavor(), CLASSES, queues("guest", cpu=1, cohortName="all"))
    cluster.apply(queues("owner", cpu=1, cohortName="all", preemption=RECLAIM))
    cluster.apply(job("own", queue="guest", priority="high"))
    cluster.apply(job("borrowed", queue="guest", priority="mid"))
    cluster.await_running("own", "borrowed")
    cluster.apply(job("entitled", queue="owner", priority="low"))
    eventually(cluster.started, {"own", "entitled"})
    assert state(cluster.workload("borrowed"), "Preempted") == ("True", "InCohortReclamation")
    cluster.apply(job("more", queue="owner", priority="low"))
    cluster.await_waiting("more")
    assert evictions(cluster) == {"borrowed": 1}


def test_quota_freed_for_a_borrowing_preemptor_is_kept_for_it_even_across_a_restart(cluster):
    greedy = RECLAIM | {"borrowWithinCohort": {"policy": "LowerPriority"}}
    cluster.apply(flavor(), CLASSES, queues("victims", cpu=0, cohortName="all"))
    cluster.apply(queues("greedy", cpu=0, cohortName="all", preemption=greedy))
    # Even the queue that owns the quota must wait, since it has no policy to reclaim it.
    cluster.apply(queues("other", cpu=2, cohortName="all"))
    cluster.apply(job("quick", queue="victims"), job("slow", queue="victims", **SLOW_TO_STOP))
    cluster.await_running("quick", "slow")

    cluster.apply(job("gang", 2, queue="greedy", priority="mid"))
    eventually(lambda: cluster.usage("victims"), {("default", "cpu"): "1"})
    assert state(cluster.workload("slow"), "Preempted") == ("True", "InCohortReclaimWhileBorrowing")
    cluster.apply(job("sneak", queue="other", priority="low"))
    cluster.await_waiting("sneak")
    cluster.sandbox.command("restart", "muster")
    cluster.apply(job("late", queue="other", priority="low"))
    cluster.await_waiting("late")
    assert cluster.started() == set()

    cluster.end_pods("slow")
    eventually(cluster.started, {"gang"})
    assert evictions(cluster) == {"quick": 1, "slow": 1}


@pytest.mark.parametrize(
    ("policy", "gets", "victims"),
    [("TryNextFlavor", "second", {}), ("MayStopSearch", "first", {"holder": 1})],
)
def test_fungibility_chooses_between_preempting_and_the_next_flavor(cluster, policy, gets, victims):
    groups = [group(first={"cpu": 1}, second={"cpu": 1})]
    rules = {"preemption": WITHIN, "flavorFungibility": {"whenCanPreempt": policy}}
    cluster.apply(flavor("first"), flavor("second"), CLASSES, queues(groups=groups, **rules))
    cluster.apply(job("holder"))
    cluster.await_running("holder")
    cluster.apply(job("urgent", priority="high"))
    assert cluster.assignment("urgent")["flavors"] == {"cpu": gets}
    assert evictions(cluster) == victims


def test_a_job_starts_with_the_pods_that_fit_and_a_stop_gives_it_its_size_back(cluster):
    shrinks = {"kueue.x-k8s.io/job-min-parallelism": "2"}
    cluster.apply(flavor(), queues(cpu=3), job("elastic", pods=5, annotations=shrinks))
    eventually(lambda: len(cluster.pods("elastic")), 3)
    assert cluster.assignment("elastic")["count"] == 3
    cluster.patch_workload("elastic", {"spec": {"active": False}})
    eventually(lambda: cluster.get("job", "elastic")["spec"]["parallelism"], 5)
    eventually(cluster.usage, {})


def test_a_pod_that_is_no_longer_needed_gives_its_quota_back(cluster):
    cluster.apply(flavor(), queues(cpu=2), job("pair", pods=2), job("next"))
    cluster.await_waiting("next")
    eventually(lambda: cluster.get("job", "pair")["status"]["ready"], 2)
    first = cluster.pods("pair")[0]["metadata"]["name"]
    cluster.kubectl("annotate", "pod", first, "sandbox.muster.dev/run-time=0s")
    eventually(cluster.started, {"pair", "next"})
    assert cluster.workload("pair")["status"]["reclaimablePods"] == [{"name": "main", "count": 1}]


def test_a_queues_own_rules_protect_a_young_job_and_limit_classes_and_run_time(cluster):
    rules = {
        "muster.dev/min-runtime-before-preemption": "6s",
        "muster.dev/allowed-priority-classes": "low,mid",
        "muster.dev/longest-run-time": "1h",
    }
    cluster.apply(flavor(), CLASSES, queues(cpu=1, preemption=WITHIN, annotations=rules))
    cluster.apply(job("young", priority="low"))
    cluster.await_running("young")
    since = condition(cluster.workload("young"), "Admitted")["lastTransitionTime"]
    too_long = {"kueue.x-k8s.io/max-exec-time-seconds": "7200"}
    cluster.apply(job("barred", priority="high"), job("long", priority="mid", labels=too_long))
    cluster.apply(job("urgent", priority="mid"))
    assert "high" in cluster.await_waiting("barred", "Inadmissible")
    assert "1h" in cluster.await_waiting("long", "Inadmissible")

    eventually(cluster.started, {"urgent"})
    until = condition(cluster.workload("young"), "Evicted")["lastTransitionTime"]
    began, ended = (time.mktime(time.strptime(at, "%Y-%m-%dT%H:%M:%SZ")) for at in (since, until))
    assert ended - began >= 6


def test_a_job_without_a_limit_gets_its_queues_default_run_time(cluster):
    cluster.apply(flavor(), queues(annotations={"muster.dev/default-run-time": "2s"}))
    own_limit = {"kueue.x-k8s.io/max-exec-time-seconds": "600"}
    cluster.apply(job("limited", "500m", labels=own_limit), job("endless", "500m"))
    ran_out = ("True", "DeactivatedDueToMaximumExecutionTimeExceeded")
    eventually(lambda: state(cluster.workload("endless"), "Evicted"), ran_out)
    eventually(cluster.started, {"limited"})


def test_editing_a_priority_class_reorders_its_workloads(cluster):
    cluster.apply(flavor(), CLASSES, queues(cpu=1), job("holder"))
    cluster.await_running("holder")
    cluster.apply(job("was-first", priority="mid"), job("promoted", priority="low"))
    cluster.await_waiting("promoted")
    cluster.apply(priority_class("low", 7))
    eventually(lambda: cluster.workload("promoted")["spec"]["priority"], 7)
    cluster.finish("holder")
    eventually(cluster.started, {"promoted"})


@fair
def test_fair_sharing_splits_idle_quota_by_weight(cluster):
    def team(name, weight):
        return queues(name, cpu=0, cohortName="all", preemption=RECLAIM, fairSharing=weight)

    def shares():
        return [each["status"]["fairSharing"]["weightedShare"] for each in cluster.list("cq")]

    cluster.apply(flavor(), cohort("all", 4), team("a", {"weight": 1}), team("b", {"weight": 3}))
    cluster.apply([job(f"a{n}", queue="a") for n in range(4)])
    eventually(shares, [1000, 0])
    cluster.apply([job(f"b{n}", queue="b") for n in range(4)])
    eventually(lambda: sorted(name[0] for name in cluster.started()), list("abbb"))
    eventually(shares, [250, 250])
    victims = evictions(cluster)
    assert list(victims.values()) == [1, 1, 1]
    assert state(cluster.workload(min(victims)), "Preempted") == ("True", "InCohortFairSharing")
    consistently(lambda: evictions(cluster), victims)


@fair
def test_the_local_queue_that_used_less_goes_first_even_after_a_restart(cluster):
    def consumed():
        status = cluster.get("localqueue", "heavy")["status"]["fairSharing"]
        return status["admissionFairSharingStatus"]["consumedResources"]["cpu"] != "0"

    scope = {"admissionMode": "UsageBasedAdmissionFairSharing"}
    cluster.apply(flavor(), CLASSES, cluster_queue(cpu=1, admissionScope=scope))
    cluster.apply(local_queue("heavy", "queue"), local_queue("light", "queue"))
    cluster.apply(job("before", queue="heavy"))
    cluster.await_running("before")
    eventually(consumed)
    labels = {"name": "heavy", "namespace": cluster.namespace, "cluster_queue": "queue"}
    assert Scraper(cluster).value("kueue_local_queue_admission_fair_sharing_usage", **labels) > 0
    cluster.patch("clusterqueue", "queue", {"spec": {"stopPolicy": "Hold"}})
    cluster.finish("before")
    cluster.apply(job("again", queue="heavy", priority="high"), job("first", queue="light"))
    cluster.await_waiting("first", "Inadmissible")

    cluster.sandbox.command("restart", "muster")
    cluster.patch("clusterqueue", "queue", {"spec": {"stopPolicy": "None"}})
    eventually(cluster.started, {"first"})
