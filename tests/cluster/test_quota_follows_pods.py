"""However a job is stopped, its quota comes back when its last live pod is gone, not before."""

import pytest

from harness.cluster import condition, state
from harness.manifests import flavor, job, node, queues
from harness.waiting import consistently, eventually

SLOW_TO_STOP = {
    "simulate": {"termination-time": "1h"},
    "pod": {"terminationGracePeriodSeconds": 600},
}


@pytest.fixture
def contend(cluster):
    """Runs the Job "holder" on all of the quota, and has "next" wait for it."""

    def start(**options):
        cluster.apply(flavor(), queues(cpu=1), job("holder", **options))
        cluster.await_running("holder")
        cluster.apply(job("next"))
        cluster.await_waiting("next")

    return start


def assert_next_starts_only_once_the_pod_ends(cluster):
    consistently(lambda: "next" in cluster.started(), False)
    assert [pod["status"]["phase"] for pod in cluster.list("pods")] == ["Running"]
    cluster.kubectl("annotate", "pods", "--all", "sandbox.muster.dev/run-time=0s")
    cluster.await_running("next")
    eventually(cluster.usage, {("default", "cpu"): "1"})


def test_orphaned_pods_keep_the_quota_of_their_deleted_job(cluster, contend):
    contend()
    cluster.kubectl("delete", "job", "holder", "--cascade=orphan")
    assert_next_starts_only_once_the_pod_ends(cluster)
    eventually(lambda: state(cluster.workload("holder"), "Finished"), ("True", "OwnerNotFound"))


@pytest.mark.parametrize("cascade", ["background", "foreground"])
def test_a_deleted_job_keeps_its_quota_while_its_pod_stops(cluster, contend, cascade):
    contend(**SLOW_TO_STOP)
    cluster.delete("job", "holder", f"--cascade={cascade}")
    assert_next_starts_only_once_the_pod_ends(cluster)
    eventually(lambda: len(cluster.list("workloads")), 1)


def test_a_deactivated_job_keeps_its_quota_while_its_pod_stops_even_across_a_restart(
    cluster, contend
):
    contend(**SLOW_TO_STOP)
    cluster.patch_workload("holder", {"spec": {"active": False}})
    eventually(cluster.started, set())
    cluster.sandbox.command("restart", "muster")
    assert_next_starts_only_once_the_pod_ends(cluster)


def test_deleting_the_workload_of_a_running_job_stops_it_and_queues_it_again(cluster, contend):
    contend(**SLOW_TO_STOP)
    cluster.patch_workload("next", {"spec": {"priority": 1}})
    deleted = cluster.workload("holder")["metadata"]
    cluster.delete("workload", deleted["name"])
    eventually(cluster.started, set())
    assert_next_starts_only_once_the_pod_ends(cluster)
    eventually(lambda: cluster.workload("holder")["metadata"]["uid"] != deleted["uid"])


def test_a_job_unsuspended_by_hand_is_stopped_again_and_keeps_its_place(cluster, contend):
    contend()
    cluster.patch("job", "next", {"spec": {"suspend": False}})
    eventually(cluster.started, {"holder"})
    eventually(lambda: cluster.pods("next"), [])
    assert cluster.usage() == {("default", "cpu"): "1"}
    cluster.finish("holder")
    cluster.finish("next")


def test_a_pod_stuck_on_a_dead_node_holds_quota_only_until_its_grace_ends(cluster, contend):
    cluster.apply(node("doomed", {"pool": "doomed"}))
    contend(pod={"nodeSelector": {"pool": "doomed"}, "terminationGracePeriodSeconds": 5})
    cluster.kubectl("annotate", "node", "doomed", "sandbox.muster.dev/dead=true")
    cluster.delete("job", "holder")
    cluster.await_running("next")

    [stuck] = cluster.pods("holder")
    assert stuck["status"]["phase"] == "Running"
    admitted = condition(cluster.workload("next"), "Admitted")["lastTransitionTime"]
    assert admitted >= stuck["metadata"]["deletionTimestamp"]
