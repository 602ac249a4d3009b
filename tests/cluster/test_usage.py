"""GPU-hours and budgets, as `muster usage` shows them."""

import csv
import json
import signal
from datetime import datetime

import pytest

from harness.audit import ACCOUNTED, NOWHERE, command, gpu_job, gpu_queues
from harness.cluster import condition, is_true
from harness.direct import tenant_kubeconfig
from harness.manifests import GPU, local_queue
from harness.sandbox import muster, run
from harness.waiting import consistently, eventually

pytestmark = ACCOUNTED
SUBMITTER = "muster.dev/submitter"


def usage(cluster, *flags, **options):
    return json.loads(command(cluster, "usage", "--since=2d", "-ojson", *flags, **options).stdout)


def seconds_held(cluster):
    return round(3600 * sum(line["heldHours"] for line in usage(cluster)["usage"]))


def budgets(cluster, *flags, **options):
    printed = command(cluster, "usage", "--budgets", "-ojson", *flags, **options).stdout
    return {each["namespace"]: each for each in json.loads(printed)["budgets"]}


def run_time(workload):
    start, end = (
        datetime.fromisoformat(condition(workload, kind)["lastTransitionTime"])
        for kind in ("QuotaReserved", "Finished")
    )
    return (end - start).total_seconds()


def test_a_kill_neither_loses_nor_doubles_and_the_records_outlive_jobs_and_muster(cluster):
    cluster.apply(gpu_queues(8), gpu_job("before", 1), gpu_job("during", 2), gpu_job("after", 4))
    cluster.await_running("before", "during", "after")
    eventually(lambda: seconds_held(cluster) >= 14)
    cluster.finish("before")
    eventually(lambda: is_true(cluster.workload("before"), "Finished"))
    cluster.sandbox.signal("muster", signal.SIGKILL)
    cluster.finish("during")
    cluster.sandbox.start("muster")
    eventually(lambda: is_true(cluster.workload("during"), "Finished"))
    cluster.finish("after")
    eventually(
        lambda: not any(each["metadata"].get("finalizers") for each in cluster.list("workloads"))
    )

    gpus = {"before": 1, "during": 2, "after": 4}
    held = sum(count * run_time(cluster.workload(name)) for name, count in gpus.items())
    cluster.kubectl("delete", "jobs", "--all")
    eventually(lambda: cluster.list("workloads"), [])
    # Each start and end can cross a record's write, and then counts a second later.
    recorded = seconds_held(cluster)
    assert recorded == pytest.approx(held, abs=sum(gpus.values()))

    for kind in ("localqueue", "clusterqueue"):
        eventually(lambda kind=kind: cluster.get(kind, "queue")["status"]["reservingWorkloads"], 0)

    def stored_writes():
        # A review checks Prometheus's token, and stores nothing.
        kinds = [each["objectRef"]["resource"] for each in cluster.sandbox.writes()]
        return [kind for kind in kinds if not kind.endswith("reviews") and kind != "events"]

    consistently(stored_writes, stored_writes(), seconds=3)
    cluster.sandbox.stop("muster")
    assert seconds_held(cluster) == recorded
    assert "is left out" in usage(cluster)["warnings"][0]


def test_a_tenant_is_named_measured_and_shown_only_their_own(cluster):
    other = cluster.new_namespace()
    cluster.apply(gpu_queues(8))
    other.apply(local_queue(), gpu_job("theirs", 1, NOWHERE))
    tenant = tenant_kubeconfig(cluster, "ada")
    forged = gpu_job(
        "train",
        2,
        labels={"project": "x"},
        annotations={SUBMITTER: "bo"},
        simulate={"gpu-utilization": "50"},
    )
    kubectl = [cluster.program, f"--kubeconfig={tenant}", f"--cache-dir={tenant}.cache"]
    eventually(lambda: run(*kubectl, "apply", "-f-", input=json.dumps(forged)))
    run(*kubectl, "annotate", "job/train", "--overwrite", f"{SUBMITTER}=bo")
    cluster.patch_workload("train", {"metadata": {"annotations": {SUBMITTER: "bo"}}})
    ada = f"system:serviceaccount:{cluster.namespace}:ada"
    assert cluster.get("job", "train")["metadata"]["annotations"][SUBMITTER] == ada

    def measured():
        by = "--by=namespace,submitter,flavor,label:project"
        lines = usage(cluster, by, "--price=default=3600", kubeconfig=tenant)["usage"]
        return lines if lines[0]["busyHours"] else None

    [line] = eventually(measured)
    assert list(line.values())[:5] == [cluster.namespace, ada, "default", "x", GPU]
    assert line["cost"] == pytest.approx(3600 * line["heldHours"], abs=0.01)
    # Until its pod has started, it is measured as unused.
    eventually(lambda: 0.3 < (now := measured()[0])["busyHours"] / now["measuredHours"] <= 0.51)

    # The GPU of a pod that no node takes is known to be unused.
    eventually(lambda: (one := usage(other)["usage"][0])["measuredHours"] > one["heldHours"] / 2)
    assert usage(other)["usage"][0]["busyHours"] == 0
    assert other.namespace in command(cluster, "usage", "-A", "--since=2d").stdout
    for view, flags in ((other, []), (cluster, ["-A"])):
        assert "forbidden" in command(view, "usage", *flags, kubeconfig=tenant, code=1).stderr
    run(*kubectl, "get", "configmaps", "-nkueue-system", code=1)
    assert "usage.labels" in command(cluster, "usage", "--by=label:team").stderr

    cluster.run(
        "create",
        "-f-",
        "--as==1+1",
        "--as-group=system:masters",
        input=json.dumps(gpu_job("formula")),
    )

    def submitters():
        rows = csv.DictReader(
            command(cluster, "usage", "--by=submitter", "-ocsv").stdout.splitlines()
        )
        return {row["submitter"] for row in rows}

    eventually(submitters, {ada, "'=1+1"})


def test_a_spent_budget_holds_new_work_until_an_administrator_raises_it(cluster):
    terms = {
        "muster.dev/budget-gpu-hours": "1000",
        "muster.dev/local-budgets": f"{cluster.namespace}=0.005",
        "muster.dev/budget-warning-percent": "1",
    }
    assert "budget-period" in cluster.refusal(
        gpu_queues(16, annotations={"muster.dev/budget-period": "year"})
    )
    cluster.apply(gpu_queues(16, annotations=terms), gpu_job("first", 8))
    eventually(lambda: "BudgetSpent" in cluster.events("LocalQueue", "queue"))
    own_terms = local_queue("own", "queue")
    own_terms["metadata"]["annotations"] = {"muster.dev/local-budgets": f"{cluster.namespace}=9"}
    cluster.apply(own_terms, gpu_job("second", queue="own"))
    assert "0.005 GPU-hours a month, is spent" in cluster.await_waiting("second", "Inadmissible")

    tenant = tenant_kubeconfig(cluster, "ada", "admin")
    seen = eventually(lambda: budgets(cluster, kubeconfig=tenant))
    assert (seen[cluster.namespace]["state"], seen[""]["usedHours"]) == ("Spent", None)
    assert budgets(cluster, "-A")[""]["usedHours"] >= 0.005
    raised = [
        "annotate",
        "clusterqueue/queue",
        "--overwrite",
        f"muster.dev/local-budgets={cluster.namespace}=9",
    ]
    assert "Forbidden" in cluster.run(*raised, f"--kubeconfig={tenant}", code=1).stderr
    assert cluster.started() == {"first"}
    cluster.kubectl(*raised)
    cluster.await_running("second")
    cluster.kubectl(
        "annotate", "clusterqueue/queue", "--overwrite", "muster.dev/budget-warning-percent=0.01"
    )
    eventually(lambda: "BudgetWarning" in cluster.events("LocalQueue", "own"))


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--by=team", "label:KEY"),
        ("--since=2026-02-30", "not a day"),
        ("--since=9999-01-01", "later than"),
        ("--price=2,5", "decimal point"),
    ],
)
def test_bad_input_is_refused_before_the_cluster_is_asked(flag, cause):
    assert cause in muster("usage", flag, "--kubeconfig=/nonexistent", code=2).stderr
