"""A Job's way through its queue, as kubectl shows it."""

import pytest

from harness.audit import gpu_job, gpu_queues
from harness.cluster import condition, is_true, state
from harness.manifests import QUEUE_LABEL, flavor, job, local_queue, queues, workload
from harness.waiting import consistently, eventually

CPU = ("default", "cpu")


def counts(queue):
    fields = ("pendingWorkloads", "reservingWorkloads", "admittedWorkloads")
    return tuple(queue["status"].get(field, 0) for field in fields)


def test_a_job_that_fits_costs_three_writes(cluster):
    names = ["a", "b", "c"]
    cluster.apply(gpu_queues(4))
    eventually(lambda: is_true(cluster.get("localqueue", "queue"), "Active"))
    earlier = len(cluster.sandbox.writes())
    cluster.apply([gpu_job(name, simulate={"ready": "false"}) for name in names])
    cluster.await_running(*names)

    def writes():
        return sorted(
            (target["resource"], target.get("subresource", ""), each["responseStatus"]["code"])
            for each in cluster.sandbox.writes()[earlier:]
            if (target := each["objectRef"]).get("namespace") in (cluster.namespace, "kueue-system")
            and target["resource"] not in ("events", "localqueues")
        )

    expected = sorted([("workloads", "", 201), ("workloads", "status", 200), ("jobs", "", 200)] * 3)
    consistently(writes, expected)


def test_statuses_and_events_follow_jobs_from_waiting_to_the_end(cluster):
    cluster.apply(flavor(), queues(cpu=7), job("first", cpu=5))
    cluster.await_running("first")
    cluster.apply(job("second", cpu=3, backoffLimit=0, simulate={"exit-code": "1"}))
    message = cluster.await_waiting("second")
    assert all(fact in message for fact in ("cpu", "default", "3", "7")), message
    assert message in cluster.kubectl("get", "workloads", "-o", "wide")
    for kind in ("clusterqueue", "localqueue"):
        eventually(lambda kind=kind: counts(cluster.get(kind, "queue")), (1, 1, 1))
        assert state(cluster.get(kind, "queue"), "Active") == ("True", "Ready")
    assert cluster.usage() == cluster.usage(field="flavorsReservation") == {CPU: "5"}
    eventually(lambda: is_true(cluster.workload("first"), "PodsReady"))

    cluster.finish("first")
    cluster.await_running("second")
    cluster.end_pods("second")
    for name, reason in (("first", "Succeeded"), ("second", "Failed")):
        eventually(lambda name=name: state(cluster.workload(name), "Finished"), ("True", reason))
        eventually(lambda name=name: "finalizers" not in cluster.workload(name)["metadata"])
        assert is_true(cluster.workload(name), "Admitted")
    eventually(cluster.usage, {})
    eventually(lambda: counts(cluster.get("localqueue", "queue")), (0, 0, 0))

    of_job = {"CreatedWorkload", "Started", "FinishedWorkload"}
    eventually(lambda: of_job - cluster.events("Job", "second"), set())
    name = cluster.workload("second")["metadata"]["name"]
    of_workload = {"Pending", "QuotaReserved", "Admitted"}
    eventually(lambda: of_workload - cluster.events("Workload", name), set())


def test_a_job_recovers_as_its_missing_queues_and_flavor_appear(cluster):
    cluster_queue, local = queues()
    cluster.apply(job("a"))
    assert "LocalQueue" in cluster.await_waiting("a", "Inadmissible")

    cluster.apply(local)
    inactive = ("False", "ClusterQueueDoesNotExist")
    eventually(lambda: state(cluster.get("localqueue", "queue"), "Active"), inactive)
    cluster.apply(cluster_queue)
    inactive = ("False", "FlavorNotFound")
    eventually(lambda: state(cluster.get("clusterqueue", "queue"), "Active"), inactive)
    eventually(lambda: "default" in condition(cluster.workload("a"), "QuotaReserved")["message"])

    cluster.apply(flavor())
    cluster.await_running("a")


def test_deactivating_stops_and_restores_a_job_and_reactivating_starts_it_again(cluster):
    cluster.apply(flavor(nodeLabels={"kubernetes.io/os": "linux"}), queues(), job("a"))
    cluster.await_running("a")
    assert cluster.get("job", "a")["spec"]["template"]["spec"]["nodeSelector"]

    cluster.patch_workload("a", {"spec": {"active": False}})
    eventually(lambda: state(cluster.workload("a"), "Evicted"), ("True", "Deactivated"))
    eventually(lambda: cluster.pods("a"), [])
    eventually(cluster.usage, {})
    eventually(lambda: "nodeSelector" not in cluster.get("job", "a")["spec"]["template"]["spec"])

    cluster.patch_workload("a", {"spec": {"active": True}})
    cluster.finish("a")


def test_a_waiting_job_can_move_to_another_queue(cluster):
    cluster.apply(flavor(), queues(cpu=0), queues("roomy"), job("a"))
    cluster.await_waiting("a")
    cluster.kubectl("label", "job", "a", "--overwrite", f"{QUEUE_LABEL}=roomy")
    cluster.await_running("a")
    eventually(lambda: cluster.usage("roomy"), {CPU: "1"})


def test_a_bare_workload_is_admitted_and_frees_its_quota_when_deleted(cluster):
    cluster.apply(flavor(), queues(), workload("bare", cpu=2, pods=2))
    eventually(cluster.usage, {CPU: "4"})
    cluster.delete("workload", "bare")
    eventually(cluster.usage, {})


def test_a_queue_and_flavor_in_use_outlast_their_deletion_until_the_job_ends(cluster):
    cluster.apply(flavor(), queues(), job("a"))
    cluster.await_running("a")
    cluster.delete("resourceflavor", "default")
    cluster.delete("clusterqueue", "queue")
    terminating = ("False", "Terminating")
    eventually(lambda: state(cluster.get("clusterqueue", "queue"), "Active"), terminating)
    assert cluster.get("resourceflavor", "default")
    cluster.finish("a")
    eventually(lambda: cluster.list("clusterqueues,resourceflavors"), [])


def labels_given_to_an_unlabelled_job(cluster):
    """A dry run: the webhook takes a moment to cover a namespace."""
    flags = ("--image=busybox", "--dry-run=server", "-ojsonpath={.metadata.labels}")
    return cluster.kubectl("create", "job", "probe", *flags)


def test_unlabelled_jobs_join_the_default_queue_only_where_there_is_one(cluster):
    elsewhere = cluster.new_namespace()
    cluster.apply(flavor(), queues(cpu=0), local_queue("default", "queue"))
    eventually(lambda: QUEUE_LABEL in labels_given_to_an_unlabelled_job(cluster))

    cluster.apply(job("a", queue=None))
    elsewhere.apply(job("a", queue=None))
    cluster.await_waiting("a")
    assert cluster.workload("a")["spec"]["queueName"] == "default"
    elsewhere.await_running("a")
    assert elsewhere.list("workloads") == []


@pytest.mark.sandbox(
    config={
        "manageJobsWithoutQueueName": True,
        "managedJobsNamespaceSelector": {"matchLabels": {"managed": "true"}},
    }
)
def test_all_jobs_of_managed_namespaces_can_be_held_until_they_name_a_queue(cluster):
    managed = cluster.new_namespace({"managed": "true"})
    managed.apply(flavor(), queues(), job("a", queue=None))
    cluster.apply(job("a", queue=None), job("labelled"))
    cluster.await_running("a", "labelled")
    assert cluster.list("workloads") == []
    consistently(managed.started, set(), seconds=1)

    managed.kubectl("label", "job", "a", f"{QUEUE_LABEL}=queue")
    managed.await_running("a")
