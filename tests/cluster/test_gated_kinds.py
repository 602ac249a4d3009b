"""Pods, pod groups, Deployments, StatefulSets and elastic Jobs, under their real controllers."""

import json
from collections import Counter

import pytest

from harness.cluster import is_true, state
from harness.kinds import (
    EVERY_KIND,
    example,
    gated,
    gpu_queues,
    gpus_held,
    owned_by,
    pod_sets,
    set_active,
    workload_of,
)
from harness.manifests import GPU, flavor, group, manifest, priority_class, queues
from harness.waiting import consistently, eventually

pytestmark = pytest.mark.sandbox(**EVERY_KIND)

TOLERANT = {"tolerations": [{"key": "gpu", "operator": "Exists"}]}
PREEMPTS = {"preemption": {"withinClusterQueue": "LowerPriority"}}


@pytest.fixture(autouse=True)
def without_parents(cluster):
    yield
    cluster.kubectl("delete", "deployments,statefulsets", "--all", "--wait=false")


def pod(name, gpus=1, in_group=None, of=2, priority=None, **annotations):
    """`annotations` are Kueue's or the sandbox's, without their prefix and with _ for -."""
    item = example("pod", called=name, priority=priority)
    item["spec"]["containers"][0]["resources"]["limits"][GPU] = gpus
    if in_group:
        item["metadata"]["labels"]["kueue.x-k8s.io/pod-group-name"] = in_group
        annotations["pod_group_total_count"] = str(of)
    item["metadata"]["annotations"] = {
        ("sandbox.muster.dev/" if key in ("termination_time", "exit_code") else "kueue.x-k8s.io/")
        + key.replace("_", "-"): value
        for key, value in annotations.items()
    }
    return item


def phase(item):
    if "deletionTimestamp" in item["metadata"]:
        return "Deleting"
    return "Gated" if gated(item) else item["status"]["phase"]


def phases(cluster):
    return {each["metadata"]["name"]: phase(each) for each in cluster.list("pods")}


def tally(cluster):
    return dict(Counter(phases(cluster).values()))


def end(cluster, *pods):
    cluster.kubectl("annotate", "pods", *pods, "sandbox.muster.dev/run-time=0s")


def finalized(cluster):
    return {p["metadata"]["name"] for p in cluster.list("pods") if p["metadata"].get("finalizers")}


def test_a_pod_waits_gated_runs_and_lets_go_of_its_finalizer(cluster):
    cluster.apply(gpu_queues(1, TOLERANT), pod("first"))
    eventually(lambda: phases(cluster), {"first": "Running"})
    assert TOLERANT["tolerations"][0] in cluster.get("pod", "first")["spec"]["tolerations"]
    cluster.apply(pod("second"), pod("unwanted"))
    eventually(lambda: state(workload_of(cluster, "second"), "QuotaReserved"), ("False", "Pending"))
    ungate = json.dumps({"spec": {"schedulingGates": []}})
    refused = cluster.run("patch", "pod", "second", "--type=merge", "-p", ungate, code=1)
    assert "spec.schedulingGates: " in refused.stderr
    cluster.kubectl("delete", "pod", "unwanted")

    end(cluster, "first")
    eventually(lambda: phases(cluster), {"first": "Succeeded", "second": "Running"})
    assert state(workload_of(cluster, "first"), "Finished") == ("True", "Succeeded")
    eventually(lambda: finalized(cluster), {"second"})


def test_a_preempted_pod_is_deleted_and_holds_its_quota_until_it_has_stopped(cluster):
    slow = pod("slow", termination_time="1h")
    cluster.apply(gpu_queues(1, **PREEMPTS), priority_class("high", 10), slow)
    eventually(lambda: phases(cluster), {"slow": "Running"})
    cluster.apply(pod("urgent", priority="high"))
    eventually(lambda: phases(cluster), {"slow": "Deleting", "urgent": "Gated"})
    told = state(cluster.get("pod", "slow"), "TerminationTarget")
    assert told == ("True", "WorkloadEvictedDueToPreempted")
    consistently(lambda: phases(cluster)["urgent"], "Gated", seconds=1)
    end(cluster, "slow")
    eventually(lambda: phases(cluster), {"urgent": "Running"})


def test_a_group_starts_whole_replaces_what_fails_and_finishes(cluster):
    cluster.apply(gpu_queues(4), pod("a", 2, "trio", 3), pod("b", 1, "trio", 3, exit_code="1"))
    consistently(lambda: cluster.list("workloads"), [], seconds=1)
    cluster.apply(pod("c", 1, "trio", 3))
    eventually(lambda: tally(cluster), {"Running": 3})
    assert sorted(pod_sets(cluster.get("workload", "trio")).values()) == [1, 2]
    cluster.apply(pod("extra", 1, "trio", 3))
    eventually(lambda: "ExcessPodDeleted" in cluster.events("Pod", "extra"))

    end(cluster, "a", "b")
    eventually(lambda: gpus_held(cluster), 2)
    eventually(lambda: is_true(cluster.get("workload", "trio"), "WaitingForReplacementPods"))
    cluster.apply(pod("b2", 1, "trio", 3))
    eventually(lambda: phases(cluster)["b2"], "Running")
    end(cluster, "b2", "c")
    eventually(lambda: state(cluster.get("workload", "trio"), "Finished"), ("True", "Succeeded"))
    eventually(lambda: finalized(cluster), set())

    cluster.apply(pod("rerun", 1, "trio", 1))
    eventually(lambda: phases(cluster)["rerun"], "Running")


def test_an_evicted_serving_group_frees_its_names_and_waits_for_replacements(cluster):
    members = [pod(name, 1, "pair", pod_group_serving="true") for name in ("a", "b")]
    cluster.apply(gpu_queues(2), members)
    eventually(lambda: tally(cluster), {"Running": 2})
    stored = cluster.get("workload", "pair")
    set_active(cluster, stored, False)
    eventually(lambda: phases(cluster), {})
    set_active(cluster, stored, True)

    cluster.apply(members[0])
    consistently(lambda: (gpus_held(cluster), phases(cluster)), (0, {"a": "Gated"}), seconds=1)
    cluster.apply(members[1])
    eventually(lambda: tally(cluster), {"Running": 2})
    assert cluster.get("workload", "pair")["metadata"]["uid"] == stored["metadata"]["uid"]


def test_deleting_a_groups_workload_ends_it_even_if_a_pod_outlives_its_grace(cluster):
    stuck = pod("stuck", 1, "one", 1)
    stuck["spec"]["terminationGracePeriodSeconds"] = 1
    cluster.apply(gpu_queues(2), stuck)
    eventually(lambda: phases(cluster), {"stuck": "Running"})
    node = cluster.get("pod", "stuck")["spec"]["nodeName"]
    cluster.kubectl("annotate", "node", node, "sandbox.muster.dev/dead=true")
    try:
        cluster.delete("workload", "one")
        eventually(lambda: cluster.list("workloads"), [])
        cluster.sandbox.command("restart", "muster")
        eventually(lambda: cluster.apply(pod("later", 1, "other", 1)), None)
        eventually(lambda: phases(cluster)["later"] != "Gated")
        assert [each["metadata"]["name"] for each in cluster.list("workloads")] == ["other"]
        assert (phases(cluster)["stuck"], finalized(cluster)) == ("Deleting", {"later"})
    finally:
        cluster.kubectl("annotate", "node", node, "sandbox.muster.dev/dead-")


def test_a_pod_gains_no_quota_by_naming_another_workload_or_role(cluster):
    cluster.apply(
        gpu_queues(4), example("job"), pod("small", 1, "pair", pod_group_fast_admission="true")
    )
    eventually(lambda: tally(cluster), {"Running": 3})
    role = cluster.get("pod", "small")["metadata"]["annotations"]["kueue.x-k8s.io/role-hash"]
    intruder = pod("intruder", 1, cluster.workload("job")["metadata"]["name"], 1)
    cluster.apply(intruder, pod("large", 8, "pair", role_hash=role))
    for name in ("intruder", "large"):
        eventually(lambda name=name: "NotQueued" in cluster.events("Pod", name))
    assert tally(cluster) == {"Running": 3, "Gated": 2}
    assert "pod-group-total-count]: " in cluster.refusal(pod("odd", 1, "odd", "some"))


def test_a_deployment_scales_within_quota_and_preempts_a_training_job(cluster):
    serving = example("deployment", called="serve", priority="high")
    cluster.apply(gpu_queues(4, **PREEMPTS), priority_class("high", 10), example("job"), serving)
    eventually(lambda: tally(cluster), {"Running": 4})
    cluster.kubectl("scale", "deployment", "serve", "--replicas=5")
    eventually(lambda: (cluster.started(), tally(cluster)), (set(), {"Running": 4, "Gated": 1}))
    assert finalized(cluster) == set()

    cluster.kubectl("scale", "deployment", "serve", "--replicas=1")
    eventually(lambda: (cluster.started(), tally(cluster)), ({"job"}, {"Running": 3}))
    [served] = cluster.list("pods", "--selector=app=deployment")
    set_active(cluster, workload_of(cluster, served["metadata"]["name"]), False)
    eventually(lambda: served["metadata"]["name"] not in phases(cluster))
    eventually(lambda: (gpus_held(cluster), tally(cluster)), (3, {"Running": 3}))
    cluster.delete("deployment", "serve")
    eventually(lambda: (gpus_held(cluster), len(cluster.list("workloads"))), (2, 1))


def test_a_statefulset_is_one_workload_through_eviction_rollout_and_resizing(cluster):
    def running(count):
        eventually(lambda: (tally(cluster), gpus_held(cluster)), ({"Running": count}, count))

    item = example("statefulset", called="set")
    cluster.apply(gpu_queues(3), item)
    running(2)
    stored = workload_of(cluster, "set")
    assert stored["metadata"]["annotations"]["kueue.x-k8s.io/is-group-workload"] == "true"
    assert cluster.list("estimates")[0]["owner"] == {"kind": "StatefulSet", "name": "set"}
    set_active(cluster, stored, False)
    eventually(lambda: (phases(cluster), gpus_held(cluster)), ({"set-0": "Gated"}, 0))
    set_active(cluster, stored, True)
    running(2)

    cluster.kubectl("set", "image", "statefulset/set", "main=busybox:new")
    cluster.kubectl("rollout", "status", "statefulset/set")
    assert workload_of(cluster, "set")["metadata"]["uid"] == stored["metadata"]["uid"]
    item["spec"]["replicas"] = 3
    assert "spec.replicas: " in cluster.refusal(item)

    cluster.kubectl("scale", "statefulset", "set", "--replicas=1")
    running(1)
    cluster.kubectl("scale", "statefulset", "set", "--replicas=0")
    eventually(lambda: cluster.list("workloads"), [])
    cluster.kubectl("scale", "statefulset", "set", "--replicas=3")
    running(3)
    cluster.delete("statefulset", "set")
    eventually(lambda: (phases(cluster), cluster.list("workloads")), ({}, []))


def test_a_pod_that_only_looks_like_a_statefulsets_gains_no_quota(cluster):
    """The controller's own pod gets a default that the template lacks, and still starts."""
    limits = [{"type": "Container", "defaultRequest": {"memory": "1Mi"}}]
    item = example("statefulset", called="set")
    item["spec"]["minReadySeconds"] = 3600  # So that the second place stays vacant.
    cluster.apply(gpu_queues(2), manifest("v1", "LimitRange", "defaults", spec={"limits": limits}))
    cluster.apply(item)
    eventually(lambda: phases(cluster), {"set-0": "Running"})
    cluster.kubectl("delete", "limitrange", "defaults")
    consistently(lambda: phases(cluster), {"set-0": "Running"}, seconds=1)

    stored = cluster.get("statefulset", "set")

    def look_alike(name, cpu, **labels):
        template = cluster.get("statefulset", "set")["spec"]["template"]
        template["spec"]["containers"][0]["resources"]["requests"] = {"cpu": cpu}
        labels["statefulset.kubernetes.io/pod-name"] = "set-1"
        marks = (labels, template["metadata"]["annotations"])
        return manifest("v1", "Pod", name, *marks, spec=template["spec"])

    own_labels = stored["spec"]["selector"]["matchLabels"]
    cluster.apply(look_alike("stranger", 1), owned_by(look_alike("set-1", 8, **own_labels), stored))
    for name in ("stranger", "set-1"):
        eventually(lambda name=name: "NotQueued" in cluster.events("Pod", name))
    assert phases(cluster) == {"set-0": "Running", "stranger": "Gated", "set-1": "Gated"}
    refused = cluster.run("annotate", "pod", "stranger", "muster.dev/hand-made-", code=1)
    assert "cannot change" in refused.stderr

    # As a restore from a backup makes it, for the StatefulSet to adopt.
    cluster.kubectl("delete", "pod", "set-1")
    cluster.apply(look_alike("set-1", 1, **own_labels))
    eventually(
        lambda: phases(cluster), {"set-0": "Running", "stranger": "Gated", "set-1": "Running"}
    )
    cluster.delete("statefulset", "set")
    eventually(lambda: (phases(cluster), cluster.list("workloads")), ({}, []))


def test_an_elastic_job_grows_on_its_flavor_and_shrinks_without_a_restart(cluster):
    def resize(pods):
        cluster.patch("job", "elastic", {"spec": {"parallelism": pods}})

    def slices():
        found = cluster.list("workloads")
        return sorted((pod_sets(w)["main"], state(w, "Finished")[1] or "") for w in found)

    quota = {"cpu": 100, GPU: 3}
    item = example("elastic-job")
    cluster.apply(
        flavor(), flavor("spare"), queues(groups=[group(default=quota, spare=quota)]), item
    )
    eventually(lambda: tally(cluster), {"Running": 2})
    first = set(phases(cluster))

    resize(4)
    eventually(lambda: (slices(), tally(cluster)), ([(2, ""), (4, "")], {"Running": 2, "Gated": 2}))
    consistently(lambda: gpus_held(cluster), 2, seconds=1)
    resize(3)
    eventually(slices, [(2, "WorkloadSliceReplaced"), (3, "")])
    eventually(lambda: (tally(cluster), gpus_held(cluster)), ({"Running": 3}, 3))
    assert first < set(phases(cluster))

    resize(1)
    eventually(slices, [(1, ""), (2, "WorkloadSliceReplaced")])
    eventually(lambda: (tally(cluster), gpus_held(cluster)), ({"Running": 1}, 1))

    cluster.patch("clusterqueue", "queue", {"spec": {"stopPolicy": "HoldAndDrain"}})
    eventually(lambda: (tally(cluster), gpus_held(cluster)), ({}, 0))
    labels = cluster.get("job", "elastic")["spec"]["template"]["metadata"]["labels"]
    assert [key for key in labels if key.startswith("kueue")] == []
    cluster.patch("clusterqueue", "queue", {"spec": {"stopPolicy": "None"}})
    eventually(lambda: (tally(cluster), gpus_held(cluster)), ({"Running": 1}, 1))
