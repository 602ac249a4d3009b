"""/metrics has Kueue's series under their own names, for callers who may read it."""

from harness.direct import FORGED, account
from harness.manifests import flavor, job, priority_class, queues
from harness.scraper import Scraper
from harness.waiting import eventually


def test_only_a_caller_with_the_role_may_scrape(cluster):
    scraper = Scraper(cluster)
    stranger = account(cluster, "stranger")
    for headers, status in [
        ({}, 401),
        (FORGED, 401),
        ({"Authorization": "Bearer nonsense"}, 401),
        (stranger, 403),
        (stranger | FORGED, 403),
    ]:
        answer = scraper.muster.get("/metrics", headers)
        assert answer[0] == status and "muster_leader" not in answer[1]
    eventually(lambda: scraper.value("muster_leader"), 1)
    assert scraper.value("muster_api_requests_total", code="403") >= 2
    assert scraper.value("muster_watch_healthy", resource="workloads") == 1


def test_series_follow_jobs_through_admission_and_preemption_and_go_with_their_queue(cluster):
    scraper = Scraper(cluster)
    value = scraper.value
    spec = {"cohortName": "metered-org", "preemption": {"withinClusterQueue": "LowerPriority"}}
    shared = {"cluster_queue": "metered"}
    local = {"name": "metered", "namespace": cluster.namespace}
    cluster.apply(flavor(), queues("metered", cpu=2, **spec), priority_class("high", 100))
    cluster.apply(job("victim", 2, queue="metered"))
    cluster.await_running("victim")
    cluster.apply(job("urgent", "1500m", queue="metered", priority="high"))
    cluster.await_running("urgent")
    cluster.await_waiting("victim")

    high = {"priority_class": "high"}
    cpu = {"flavor": "default", "resource": "cpu"}
    evicted = {"reason": "Preempted", "underlying_cause": "", "priority_class": ""}
    preempted = {"preempting_cluster_queue": "metered", "reason": "InClusterQueue"}
    for metric, labels, expected in [
        ("pending_workloads", shared | {"status": "inadmissible"}, 1),
        ("pending_workloads", shared | {"status": "active"}, 0),
        ("cluster_queue_resource_pending", shared | {"resource": "cpu"}, 2),
        ("cluster_queue_status", shared | {"status": "active"}, 1),
        ("admitted_active_workloads", shared, 1),
        ("quota_reserved_workloads_total", shared | high, 1),
        ("admitted_workloads_total", shared | {"priority_class": ""}, 1),
        ("admission_wait_time_seconds_bucket", shared | high | {"le": "40960"}, 1),
        ("evicted_workloads_total", shared | evicted, 1),
        ("evicted_workloads_once_total", shared | evicted, 1),
        ("preempted_workloads_total", preempted, 1),
        ("workload_eviction_latency_seconds_count", shared | {"reason": "Preempted"}, 1),
        ("local_queue_evicted_workloads_total", local | evicted, 1),
        ("local_queue_resource_usage", local | cpu, 1.5),
        ("cohort_subtree_quota", {"cohort": "metered-org"} | cpu, 2),
        ("cohort_subtree_admitted_workloads_total", {"cohort": "metered-org"} | high, 1),
    ]:
        assert value(f"kueue_{metric}", **labels) == expected, metric
    assert value("kueue_admission_attempts_total", result="success") >= 2
    assert value("muster_writes_total", outcome="done", **{"class": "create"}) >= 2

    cluster.finish("urgent")
    cluster.await_running("victim")
    eventually(lambda: value("kueue_finished_workloads_total", **shared, **high), 1)
    assert value("kueue_finished_workloads", **shared) == 1
    assert value("kueue_admitted_workloads_total", **shared, priority_class="") == 2

    cluster.clean()
    eventually(lambda: "metered" not in scraper.text())
