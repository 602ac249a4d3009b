"""Checks, deadlines, stops and retention, with real Jobs."""

import pytest

from harness.cluster import condition, is_true, state
from harness.manifests import (
    GPU,
    KUEUE,
    container,
    flavor,
    group,
    job,
    manifest,
    queues,
    workload,
)
from harness.waiting import consistently, eventually

NOW = "2020-01-01T00:00:00Z"

impatient = pytest.mark.sandbox(
    config={
        "waitForPodsReady": {
            "timeout": "8s",
            "recoveryTimeout": "2s",
            "blockAdmission": True,
            "requeuingStrategy": {"backoffBaseSeconds": 2, "backoffLimitCount": 1},
        },
        "objectRetentionPolicies": {
            "workloads": {"afterFinished": "2s", "afterDeactivatedByKueue": "5s"}
        },
        "resources": {
            "excludeResourcePrefixes": ["example.com/"],
            "transformations": [{"input": GPU, "strategy": "Replace", "outputs": {"credits": 10}}],
        },
    }
)


@pytest.fixture
def answer(cluster):
    """Sets up the check "scan", and plays its controller."""
    cluster.apply(
        manifest(KUEUE, "AdmissionCheck", "scan", spec={"controllerName": "example.com/scan"})
    )
    active = {"type": "Active", "status": "True", "reason": "Active", "message": ""}
    status = {"status": {"conditions": [active | {"lastTransitionTime": NOW}]}}
    cluster.patch("admissioncheck", "scan", status, "--subresource=status")
    cluster.apply(flavor(), queues(admissionChecksStrategy={"admissionChecks": [{"name": "scan"}]}))

    def reply(name, verdict, **fields):
        eventually(lambda: is_true(cluster.workload(name), "QuotaReserved"))
        (check,) = cluster.workload(name)["status"]["admissionChecks"]
        assert check["state"] == "Pending"
        status = {"admissionChecks": [check | {"state": verdict, **fields}]}
        cluster.patch_workload(name, {"status": status}, "--subresource=status")

    return reply


def reactivate(cluster, name):
    cluster.patch_workload(name, {"spec": {"active": True}})
    eventually(lambda: state(cluster.workload(name), "Requeued"), ("True", "Reactivated"))


def test_a_job_starts_only_once_its_check_is_ready_and_takes_its_updates(cluster, answer):
    cluster.apply(job("checked"))
    eventually(lambda: cluster.usage(field="flavorsReservation"), {("default", "cpu"): "1"})
    assert (cluster.usage(), cluster.started()) == ({}, set())
    answer("checked", "Pending", message="scanning")
    eventually(lambda: "UpdatedAdmissionCheck" in cluster.events("Job", "checked"))
    answer("checked", "Ready", podSetUpdates=[{"name": "main", "labels": {"scanned": "yes"}}])
    cluster.await_running("checked")
    assert cluster.pods("checked")[0]["metadata"]["labels"]["scanned"] == "yes"


def test_a_reservation_in_a_queue_that_was_deleted_by_force_is_given_up(cluster, answer):
    cluster.apply(job("stranded"))
    answer("stranded", "Pending")
    cluster.delete("clusterqueue", "queue")
    cluster.patch("clusterqueue", "queue", {"metadata": {"finalizers": None}})
    eventually(lambda: "admission" not in cluster.workload("stranded")["status"])
    assert cluster.started() == set()


def test_a_retry_frees_the_quota_at_once_and_waits_without_it(cluster, answer):
    cluster.apply(job("retried"))
    answer("retried", "Retry", requeueAfterSeconds=6)
    eventually(lambda: state(cluster.workload("retried"), "Requeued"), ("False", "AdmissionCheck"))
    assert "admission" not in cluster.workload("retried")["status"]
    answer("retried", "Ready")
    assert state(cluster.workload("retried"), "Requeued") == ("True", "BackoffFinished")
    cluster.await_running("retried")


def test_a_rejected_job_is_deactivated_and_can_be_reactivated(cluster, answer):
    cluster.apply(job("rejected"))
    answer("rejected", "Rejected", message="unsigned image")
    evicted = ("True", "DeactivatedDueToAdmissionCheck")
    eventually(lambda: state(cluster.workload("rejected"), "Evicted"), evicted)
    assert "unsigned image" in condition(cluster.workload("rejected"), "Evicted")["message"]
    reactivate(cluster, "rejected")
    answer("rejected", "Ready")
    cluster.await_running("rejected")


def test_updates_that_contradict_the_job_finish_it_and_free_the_quota(cluster, answer):
    cluster.apply(job("torn", pod={"nodeSelector": {"zone": "a"}}))
    answer("torn", "Ready", podSetUpdates=[{"name": "main", "nodeSelector": {"zone": "b"}}])
    eventually(lambda: state(cluster.workload("torn"), "Finished"), ("True", "FailedToStart"))
    eventually(lambda: cluster.workload("torn")["metadata"].get("finalizers", []), [])
    eventually(lambda: cluster.usage(field="flavorsReservation"), {})
    assert cluster.started() == set()


@pytest.mark.parametrize("kind", ["ClusterQueue", "LocalQueue"])
def test_hold_stops_admission_and_drain_also_evicts(cluster, kind):
    def stop(policy):
        cluster.patch(kind, "queue", {"spec": {"stopPolicy": policy}})

    cluster.apply(flavor(), queues(), job("running"))
    cluster.await_running("running")
    stop("Hold")
    eventually(lambda: state(cluster.get(kind, "queue"), "Active"), ("False", "Stopped"))
    cluster.apply(job("later"))
    cluster.await_waiting("later", "Inadmissible")
    assert cluster.started() == {"running"}
    stop("HoldAndDrain")
    eventually(lambda: state(cluster.workload("running"), "Requeued"), ("False", f"{kind}Stopped"))
    assert cluster.started() == set()
    stop("None")
    eventually(cluster.started, {"running", "later"})


def test_a_job_past_its_execution_time_is_deactivated_and_can_be_reactivated(cluster):
    limit = {"kueue.x-k8s.io/max-exec-time-seconds": "3"}
    cluster.apply(flavor(), queues(), job("slow", labels=limit))
    reason = "DeactivatedDueToMaximumExecutionTimeExceeded"
    eventually(lambda: state(cluster.workload("slow"), "Requeued"), ("False", reason))
    cluster.patch_workload("slow", {"spec": {"active": True}})
    eventually(
        lambda: cluster.workload("slow")["status"]["schedulingStats"]["evictions"][0]["count"], 2
    )


def test_a_gated_job_waits_until_its_gate_is_lifted(cluster):
    gate = "kueue.x-k8s.io/admission-gated-by"
    cluster.apply(flavor(), queues(), job("gated", annotations={gate: "example.com/data"}))
    assert "example.com/data" in cluster.await_waiting("gated", "AdmissionGated")
    cluster.kubectl("annotate", "job", "gated", f"{gate}-")
    cluster.await_running("gated")


def test_a_job_runs_under_its_prebuilt_workload_only_if_they_match(cluster):
    def prebuilt(name, cpu):
        return job(name, cpu, labels={"kueue.x-k8s.io/prebuilt-workload-name": name})

    cluster.apply(flavor(), queues(), workload("same"), prebuilt("same", 1))
    cluster.apply(prebuilt("bigger", 2), workload("bigger"))
    eventually(lambda: state(cluster.get("workload", "bigger"), "Finished"), ("True", "OutOfSync"))
    cluster.finish("same")
    eventually(lambda: state(cluster.get("workload", "same"), "Finished"), ("True", "Succeeded"))
    assert cluster.started() == set()


def test_a_resized_job_is_charged_for_its_new_size(cluster):
    cluster.apply(flavor(), queues(cpu=2), job("grows", completions=9))
    cluster.await_running("grows")
    cluster.patch("job", "grows", {"spec": {"parallelism": 3}})
    eventually(lambda: cluster.workload("grows")["spec"]["podSets"][0]["count"], 3)
    cluster.await_waiting("grows")
    cluster.patch("job", "grows", {"spec": {"parallelism": 2}})
    eventually(cluster.usage, {("default", "cpu"): "2"})


@impatient
def test_a_job_that_never_gets_ready_blocks_others_backs_off_and_is_given_up(cluster):
    cluster.apply(flavor(), queues(), job("stuck", simulate={"ready": "false"}))
    cluster.await_running("stuck")
    cluster.apply(job("behind"))
    cluster.await_waiting("behind", "Waiting")
    eventually(lambda: cluster.workload("stuck")["status"]["requeueState"]["count"], 1)
    cluster.await_running("behind")
    given_up = ("True", "DeactivatedDueToRequeuingLimitExceeded")
    eventually(lambda: state(cluster.workload("stuck"), "Evicted"), given_up)
    eventually(lambda: [each["metadata"]["name"] for each in cluster.list("jobs")], ["behind"])


@impatient
def test_a_job_that_loses_readiness_is_evicted_if_it_does_not_recover(cluster):
    cluster.apply(flavor(), queues(), job("flaky"))
    eventually(lambda: state(cluster.workload("flaky"), "PodsReady"), ("True", "Started"))
    consistently(lambda: is_true(cluster.workload("flaky"), "Evicted"), False, seconds=1)
    cluster.kubectl("annotate", "pods", "--all", "sandbox.muster.dev/ready=false")
    (eviction,) = eventually(
        lambda: cluster.workload("flaky")["status"]["schedulingStats"]["evictions"]
    )
    assert (eviction["reason"], eviction["underlyingCause"]) == (
        "PodsReadyTimeout",
        "WaitForRecovery",
    )


@impatient
def test_requests_are_transformed_and_a_finished_workload_expires(cluster):
    main = container(limits={GPU: 2})
    odd = container(limits={"example.com/dongle": 1})
    cluster.apply(flavor(), queues(groups=[group(default={"credits": 25})]))
    cluster.apply(job("priced", pod={"containers": [main]}))
    assert cluster.assignment("priced")["resourceUsage"] == {"credits": "20"}
    cluster.finish("priced")
    eventually(lambda: cluster.list("workloads"), [])
    cluster.apply(job("excluded", pod={"containers": [odd]}))
    assert "resourceUsage" not in cluster.assignment("excluded")
