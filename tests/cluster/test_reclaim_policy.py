"""Automatic reclaim, the audit's metrics and the alerts on them."""

import yaml

from harness.audit import AUDITED, NOWHERE, UNUSED, gpu_job, gpu_queues, gpu_workload
from harness.cluster import state
from harness.kinds import owned_by
from harness.manifests import GPU, cluster_queue, group, manifest, queues
from harness.monitoring import alerting
from harness.pause import paused
from harness.sandbox import ROOT
from harness.scraper import Scraper
from harness.waiting import consistently, eventually

pytestmark = AUDITED
ALERTS = ROOT / "examples/audit/alerts.yaml"


def policy(**parts):
    parts = {"notice": "1s", **parts}
    return {f"muster.dev/reclaim-{name.replace('_', '-')}": value for name, value in parts.items()}


def test_a_stray_is_warned_and_then_deactivated_once_another_waits(cluster):
    assert "reclaim-action" in cluster.refusal(cluster_queue(annotations=policy(action="Delete")))
    rules = policy(stray_after="2s", action="Deactivate", exempt="*/spared")
    cluster.apply(gpu_queues(8, annotations=rules), gpu_job("train", 2))
    cluster.apply(gpu_job("lost", 4, NOWHERE), gpu_job("spared", 2, NOWHERE))
    eventually(lambda: "ReclaimPending" in cluster.events("Job", "lost"))
    consistently(cluster.started, {"train", "lost", "spared"}, seconds=3)

    cluster.apply(gpu_job("next", 4))
    eventually(cluster.started, {"train", "spared", "next"})
    assert state(cluster.workload("lost"), "Evicted") == ("True", "DeactivatedDueToReclaimed")
    assert "ReclaimPending" not in cluster.events("Job", "spared")


def test_a_pause_halts_reclaim_and_its_warnings(cluster):
    cluster.apply(gpu_queues(8), gpu_job("lost", 4, NOWHERE))
    eventually(cluster.started, {"lost"})
    with paused(cluster):
        cluster.apply(
            gpu_queues(8, annotations=policy(stray_after="1s", action="Deactivate", when="Always"))
        )
        consistently(lambda: "ReclaimPending" in cluster.events("Job", "lost"), False, seconds=4)
    eventually(cluster.started, set())


def test_the_pod_of_an_unrelated_job_does_not_shield_a_stray(cluster):
    """An owner of an unknown kind may make Jobs, so the Job must be read to rule that out."""
    cluster.apply(manifest("v1", "ConfigMap", "owner"), gpu_job("unqueued", queue=None))
    cluster.await_running("unqueued")
    rules = policy(stray_after="1s", action="Deactivate", when="Always")
    stray = owned_by(gpu_workload("stray"), cluster.get("configmap", "owner"))
    cluster.apply(gpu_queues(1, annotations=rules), stray)
    eventually(lambda: cluster.get("workload", "stray")["spec"]["active"], False)


def test_an_idle_job_goes_to_the_back_but_not_while_prometheus_is_down(cluster):
    scraper = Scraper(cluster)
    cluster.apply(gpu_queues(4, annotations=policy(idle_after="8s", action="Requeue")))
    cluster.apply(gpu_job("notebook", 4, simulate=UNUSED))
    eventually(lambda: "ReclaimPending" in cluster.events("Job", "notebook"))

    cluster.sandbox.stop("prometheus")
    eventually(lambda: scraper.value("muster_audit_source_fresh", source="prometheus"), 0)
    cluster.apply(gpu_job("next", 4))
    cluster.await_waiting("next")
    consistently(cluster.started, {"notebook"}, seconds=3)

    cluster.sandbox.start("prometheus")
    eventually(cluster.started, {"next"})
    notebook = cluster.workload("notebook")
    assert notebook["spec"]["active"] and state(notebook, "Evicted") == ("True", "Reclaimed")
    cluster.finish("next")
    eventually(cluster.started, {"notebook"})


def test_the_metrics_count_gpus_by_queue_and_set_off_the_alerts(cluster):
    scraper = Scraper(cluster)
    cluster.apply(gpu_queues(7), gpu_job("train", 1), gpu_job("notebook", 2, simulate=UNUSED))
    cluster.apply(gpu_job("lost", 4, NOWHERE), queues("drained", groups=[group(default={GPU: 1})]))
    deaf = gpu_workload("deaf")
    deaf["spec"]["queueName"] = "drained"
    cluster.apply(deaf)
    eventually(lambda: state(cluster.get("workload", "deaf"), "Admitted")[0], "True")
    cluster.patch("clusterqueue", "drained", {"spec": {"stopPolicy": "HoldAndDrain"}})
    cluster.apply(gpu_job("next", 7))

    def gpus(name, queue="queue"):
        labels = {"cluster_queue": queue, "local_queue": queue, "namespace": cluster.namespace}
        return scraper.value(f"muster_gpus_{name}", resource=GPU, **labels)

    expected = {"held": 7, "running": 3, "busy": 1, "stray": 4, "idle": 2}
    eventually(lambda: {name: gpus(name) for name in expected}, expected)
    eventually(lambda: gpus("evicted_holding", "drained"), 1)
    eventually(lambda: "kueue_cluster_queue_resource_pending{" in scraper.text())

    wasteful = scraper.text()
    trouble = wasteful.replace('"pods"} 1\n', '"pods"} 0\n')
    trouble = trouble.replace("deferred_workloads 0", "deferred_workloads 3")
    waste = {"MusterStrayGPUs", "MusterEvictedWorkloadsHoldGPUs", "MusterIdleGPUsWhileOthersWait"}
    names = {rule["alert"] for rule in yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]}
    with alerting(cluster, ALERTS) as alerts_on:
        eventually(lambda: alerts_on(wasteful), waste)
        eventually(lambda: alerts_on(trouble) | waste, names)
        eventually(alerts_on, set())
