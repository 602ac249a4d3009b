"""`muster audit` and `muster reclaim` on a live cluster."""

import csv
import json
import os

import yaml

from harness.audit import (
    AUDITED,
    NOWHERE,
    UNUSED,
    audit,
    by_name,
    command,
    gpu_job,
    gpu_pod,
    gpu_queues,
    gpu_workload,
    states,
)
from harness.cluster import is_true
from harness.direct import RBAC, account
from harness.manifests import GPU, manifest
from harness.monitoring import prometheus_url
from harness.sandbox import MUSTER, muster, run
from harness.waiting import eventually

pytestmark = AUDITED


def await_states(cluster, **expected):
    eventually(lambda: states(audit(cluster)), expected)


def test_a_messy_cluster_reads_the_same_in_every_form(cluster, tmp_path):
    cluster.apply(gpu_queues(12), gpu_job("train", 2, pods=2), gpu_job("lost", 8, NOWHERE))
    cluster.await_running("train")
    cluster.apply(gpu_job("next", 4), gpu_pod("debug"))
    expected = {"train": "Running", "lost": "Stray", "next": "Waiting"}
    await_states(cluster, **expected)
    eventually(
        lambda: audit(cluster)["totals"][GPU],
        {"healthy": 32, "quota": 12, "held": 12, "running": 5, "busy": 5, "waiting": 4},
    )
    eventually(lambda: audit(cluster)["queues"][0]["flavors"][0]["reserved"], 12)

    report = audit(cluster, "-A")
    train = by_name(report)["train"]
    assert train["requested"] == train["held"] == train["running"] == {GPU: 4}
    assert (train["queue"], train["owner"]["kind"], train["owner"]["state"]) == (
        "queue",
        "Job",
        "Present",
    )
    assert [(each["name"], each["held"]) for each in report["queues"]] == [("queue", {GPU: 12})]
    assert [(each["name"], each["running"]) for each in report["unqueuedPods"]] == [
        ("debug", {GPU: 1})
    ]
    assert states(audit(cluster, "--grace=1h"))["lost"] == "Starting"
    assert states(audit(cluster, "--strays", "--strict", code=3)) == {"lost": "Stray"}
    assert audit(cluster, "--grace=1h", "--strict", "--accelerator=amd.com/gpu")["workloads"] == []

    assert states(yaml.safe_load(command(cluster, "audit", "-oyaml").stdout)) == expected
    rows = csv.DictReader(command(cluster, "audit", "-ocsv").stdout.splitlines())
    assert {row["ownerName"]: row["state"] for row in rows} == expected
    assert "1 pod Unschedulable" in command(cluster, "audit", "-owide").stdout
    plugins = os.environ | {
        "PATH": f"{MUSTER.parent}:{os.environ['PATH']}",
        "KUBECONFIG": str(cluster.sandbox.kubeconfig),
    }
    assert (
        "Job/lost" in run(cluster.program, "muster", "audit", "-A", "--strays", env=plugins).stdout
    )

    for kinds, form in (("workloads", "json"), ("workloads.v1beta1.kueue.x-k8s.io", "yaml")):
        dump = tmp_path / f"dump.{form}"
        dump.write_text(cluster.kubectl("get", f"{kinds},pods,localqueues", "-A", "-o", form))
        saved = json.loads(muster("audit", "-f", dump, "--grace=1s", "-ojson").stdout)
        assert states(saved) == expected
        assert saved["queues"][0]["flavors"][0]["used"] == 12


def test_reclaim_frees_what_it_planned_and_keeps_the_owners(cluster):
    gone = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "gone", "uid": "0"}
    cluster.sandbox.stop("kube-controller-manager")
    cluster.apply(gpu_queues(8), gpu_job("lost", 4), gpu_workload("bare", 2))
    cluster.apply(gpu_workload("orphan", 2, ownerReferences=[gone]))
    await_states(cluster, lost="Stray", bare="Stray", gone="Stray")
    cluster.apply(gpu_job("next", 8))
    cluster.await_waiting("next")

    plan = json.loads(command(cluster, "reclaim", "-ojson").stdout)
    assert {step["owner"]: step["action"] for step in plan["steps"]} == {
        "Job/lost": "Deactivate",
        "": "Deactivate",
        "CronJob/gone": "Delete",
    }
    assert (plan["dryRun"], plan["frees"]) == (True, {GPU: 8})
    assert (
        "nothing was changed" in command(cluster, "reclaim", "bare", "typo", "--yes", code=1).stderr
    )
    assert "wastes no quota" in command(cluster, "reclaim", "job/next", "--yes", code=1).stdout
    assert all(each["spec"]["active"] for each in cluster.list("workloads"))

    command(cluster, "reclaim", "job/lost", "--yes")
    await_states(cluster, lost="Inactive", bare="Stray", gone="Stray", next="Waiting")
    assert "This frees nvidia.com/gpu=4" in command(cluster, "reclaim", "--yes").stdout
    eventually(cluster.started, {"next"})
    assert {each["metadata"]["name"] for each in cluster.list("jobs")} == {"lost", "next"}
    assert "gone" not in states(audit(cluster))


def test_pods_on_a_dead_node_are_deleted_only_by_force(cluster):
    pinned = {
        "nodeSelector": {"kubernetes.io/hostname": "node-2"},
        "terminationGracePeriodSeconds": 1,
    }
    cluster.apply(gpu_queues(8), gpu_job("train", 8, pinned))
    cluster.await_running("train")
    cluster.kubectl("annotate", "node", "node-2", "sandbox.muster.dev/dead=true")
    try:
        await_states(cluster, train="Stray")
        assert [each["name"] for each in audit(cluster)["sickNodes"]] == ["node-2"]
        command(cluster, "reclaim", "--yes")
        [stuck] = eventually(lambda: by_name(audit(cluster))["train"]["stuckPods"])
        assert stuck["node"] == "node-2"
        assert "stay without --force" in command(cluster, "reclaim", "--yes").stdout
        assert len(cluster.pods("train")) == 1
        command(cluster, "reclaim", "--yes", "--force")
        eventually(lambda: cluster.pods("train"), [])
    finally:
        cluster.kubectl("annotate", "node", "node-2", "sandbox.muster.dev/dead-")
    eventually(lambda: audit(cluster)["sickNodes"], [])


def test_idle_gpus_are_found_and_reclaimed_only_when_asked(cluster):
    silent = {"gpu-utilization": "none"}
    cluster.apply(
        gpu_queues(8),
        gpu_job("busy", 2),
        gpu_job("notebook", 2, simulate=UNUSED),
        gpu_job("silent", simulate=silent),
    )
    await_states(cluster, busy="Running", notebook="Idle", silent="Running")
    assert "has no GPU metrics" in by_name(audit(cluster))["silent"]["evidence"]
    eventually(
        lambda: (
            "but drew 70 W" in by_name(audit(cluster, "--idle-watts=50"))["notebook"]["evidence"]
        )
    )
    eventually(
        lambda: states(audit(cluster, "--idle", f"--prometheus-url={prometheus_url(cluster)}")),
        {"notebook": "Idle"},
    )
    missing = command(cluster, "audit", "--prometheus-service=default/absent:9090", code=1)
    assert "absent" in missing.stderr and "idleness not measured" in missing.stdout

    eventually(lambda: "left alone without --idle" in command(cluster, "reclaim", "--yes").stdout)
    assert cluster.workload("notebook")["spec"]["active"]
    eventually(lambda: ": Done" in command(cluster, "reclaim", "--yes", "--idle").stdout)
    await_states(cluster, busy="Running", notebook="Inactive", silent="Running")


def test_a_user_audits_one_namespace_and_is_told_what_is_missing(cluster, tmp_path):
    cluster.apply(gpu_queues(8), gpu_job("train"), gpu_job("lost", 1, NOWHERE))
    await_states(cluster, train="Running", lost="Stray")
    token = account(cluster, "ada", "kueue-batch-user-role", "RoleBinding")[
        "Authorization"
    ].split()[1]
    config = yaml.safe_load(cluster.sandbox.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": token}
    user = {"kubeconfig": tmp_path / "kubeconfig"}
    user["kubeconfig"].write_text(json.dumps(config))

    eventually(lambda: command(cluster, "audit", code=None, **user).stdout)
    blind = audit(cluster, "--strict", code=1, **user)
    assert states(blind) == {"train": None, "lost": None}
    assert f"`list` on pods in the namespace {cluster.namespace}" in blind["warnings"][0]
    assert "`list` on pods" in command(cluster, "reclaim", "--yes", code=1, **user).stderr
    assert "or else -n NAMESPACE" in command(cluster, "audit", "-A", code=1, **user).stderr

    reader = manifest(
        f"{RBAC}/v1",
        "ClusterRole",
        "pod-reader",
        rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}],
    )
    cluster.apply(reader)
    cluster.kubectl(
        "create",
        "rolebinding",
        "pods",
        "--clusterrole=pod-reader",
        f"--serviceaccount={cluster.namespace}:ada",
    )
    eventually(
        lambda: states(audit(cluster, "--grace=1s", **user)), {"train": "Running", "lost": "Stray"}
    )
    assert audit(cluster, **user)["totals"][GPU]["quota"] is None
    refused = command(cluster, "reclaim", "--yes", "--grace=1s", code=1, **user)
    assert "cannot patch" in refused.stdout


def test_jq_reads_musters_objects_and_deleting_a_stray_frees_its_quota(cluster):
    cluster.apply(gpu_queues(8), gpu_job("lost", 8, NOWHERE))
    await_states(cluster, lost="Stray")
    cluster.apply(gpu_job("next", 8))
    cluster.await_waiting("next")

    def jq(kind, program):
        return run(
            "jq", "-r", f".items[] | {program}", input=cluster.kubectl("get", kind, "-ojson")
        ).stdout.split()

    quota = '.status.conditions[] | select(.type == "QuotaReserved")'
    asks = '.spec.podSets[].template.spec.containers[].resources.limits["nvidia.com/gpu"]'
    shown = f".metadata.ownerReferences[0].name, {asks}"
    assert jq("workloads", f'select({quota}.status == "True") | {shown}') == ["lost", "8"]
    assert jq("workloads", f'select({quota}.reason == "Pending") | {shown}') == ["next", "8"]
    eventually(
        lambda: jq("localqueues", ".status.flavorsReservation[].resources[] | .name, .total"),
        [GPU, "8"],
    )

    cluster.kubectl("delete", "workloads", cluster.workload("lost")["metadata"]["name"])
    cluster.await_running("next")
    assert not is_true(cluster.workload("lost"), "QuotaReserved")
